/* Writing a signal a block at a time: as .npy, .csv, audio, raw samples or SigMF. */
#ifndef EPICYCLE_CLI_IO_WRITER_H
#define EPICYCLE_CLI_IO_WRITER_H

#include "cli/io/output.h"

typedef enum {
    WRITE_NPY,
    WRITE_CSV,
    WRITE_RAW, /* this and those below are recordings: encoded frames of all channels */
    WRITE_WAV_STREAM,
    WRITE_AUDIO,
    WRITE_SIGMF,
    WRITE_SIGMF_ARCHIVE
} writer_kind;

typedef struct {
    epi_type type;
    array_shape shape; /* the last length may be ENDLESS, or for a pipe, an upper bound */
    double rate, centre_frequency;
    double start_time; /* of the first sample, for a .csv */
} signal_info;

typedef struct {
    writer_kind kind;
    output out, meta; /* `meta` is SigMF's second file */
    char paths[2][PATH_MAX];
    npy_number encoding; /* its kind is 0 until it is chosen */
    double gain;

    const source *input;
    signal_info signal;
    output scratch; /* holds the data if OUT cannot take it directly */
    output *data;   /* `out` or `scratch` */
    int64_t data_offset, frames;
    void *sound;   /* libsndfile's */
    bool is_lossy; /* and so limited to full scale, though it takes floats */
    array scalars; /* room for some frames, as doubles */
} writer;

/* Takes the format from OUT's name, and touches nothing. `takes_to` says whether --to names the
 * encoding. Close the writer whether or not this succeeds. */
bool writer_choose(writer *to, const char *path, const command_line *call, bool takes_to);

/* Gives standard output the format of the input, so that the tool can stand in a pipeline. */
bool writer_settle(writer *to, const source *input);

/* Settles the format, and starts the draft. The encoding defaults to that of `input`. A .npy of
 * several rows must be given its true length. */
bool writer_open(writer *to, const source *input, const signal_info *signal);

/* Takes blocks in order of time. Only a .npy takes some of the rows at a time. */
bool writer_write(writer *to, const sample_block *block);

/* In place of those two, for a whole array. A .csv is numbered by index along `axis`. */
bool writer_write_array(writer *to, const source *input, const signal_info *signal, void *data,
                        int axis);

bool writer_close(writer *to, bool ok);

/* ---- For the writers of each format ---- */

/* The scalars in a frame: audio holds a complex channel as two. */
int64_t writer_frame_scalars(const writer *to);

bool is_audio_name(const char *path);
bool audio_create(writer *to);
bool audio_write(writer *to, const double *scalars, int64_t count); /* scaled to the encoding */
bool audio_finish(writer *to, bool ok);
void wav_write_stream_header(writer *to);
bool sigmf_write_metadata(const writer *to, FILE *file);

#endif
