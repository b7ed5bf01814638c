/* The commands. main.c has checked the number of their operands, and which options they take. */
#ifndef EPICYCLE_CLI_COMMANDS_COMMANDS_H
#define EPICYCLE_CLI_COMMANDS_COMMANDS_H

#include "cli/options.h"

bool run_fft(const command_line *call);
bool run_ifft(const command_line *call);
bool run_rfft(const command_line *call);
bool run_irfft(const command_line *call);
bool run_dct(const command_line *call);
bool run_dst(const command_line *call);
bool run_op(const command_line *call);
bool run_convolve(const command_line *call);
bool run_psd(const command_line *call);
bool run_spectrogram(const command_line *call);
bool run_filter(const command_line *call);
bool run_resample(const command_line *call);
bool run_info(const command_line *call);
bool run_devices(const command_line *call);
bool run_validate(const command_line *call);
bool run_bench(const command_line *call);
bool run_tune(const command_line *call);
bool run_explain(const command_line *call);

/* The library's operations, for the help of `op`. */
void print_operations(void);

#endif
