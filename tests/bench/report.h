/* The benchmark's results: Markdown on standard output as they come, and JSON at the end. */
#ifndef EPICYCLE_BENCH_REPORT_H
#define EPICYCLE_BENCH_REPORT_H

#include "bench.h"

typedef struct report report;

/* Starts the report by naming the machine. NULL when memory runs out. */
report *report_open(void);

/* Starts the part for b's place. `peer` describes the peer there, or says why there is none. */
void report_place(const bench *b, const char *peer);

void report_case(const bench *b, const char *case_name, double work, const contender *contenders,
                 int count);

/* Prints the summary, writes the JSON unless its path is NULL, and frees the report. Returns false
 * if a case failed, none ran, or the file could not be written. */
bool report_close(report *r, const char *json_path);

#endif
