/* The benchmark's results: Markdown on standard output as they come, and JSON at the end. */
#include "report.h"
#include "../support/standin_name.h"

#include <jansson.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_TALLIES 256
#define NAME_BYTES 96

/* The ratios of one class, in one place, to one peer. */
typedef struct tally {
    char place[NAME_BYTES], class_name[NAME_BYTES], peer[NAME_BYTES], worst_case[NAME_BYTES];
    int cases;
    double log_sum, worst;
} tally;

struct report {
    json_t *root, *places, *cases, *failures; /* the root owns the others */
    char place[NAME_BYTES];
    const bench_class *table_class;
    char table_header[512];
    tally tallies[MAX_TALLIES];
    int tally_count;
};

static void read_processor_name(char name[static 128])
{
    FILE *file = fopen("/proc/cpuinfo", "r");
    if (!file) return;
    char line[256];
    while (fgets(line, sizeof line, file) && sscanf(line, "model name : %127[^\n]", name) != 1)
        continue;
    fclose(file);
}

report *report_open(void)
{
    report *r = calloc(1, sizeof *r);
    if (!r) return NULL;
    char processor[128] = "an unnamed processor";
    read_processor_name(processor);
    cpu_set_t usable;
    int cores = sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 1;
    printf("Epicycle %s, built by %s, on %s with %d cores. A ratio is the peer's time over "
           "Epicycle's, so above 1 Epicycle is faster.\n",
           epi_version(), BENCH_COMPILER, processor, cores);
    r->root = json_pack("{ss ss ss si s[] s[] s[] s[]}", "version", epi_version(), "compiler",
                        BENCH_COMPILER, "processor", processor, "cores", cores, "places", "cases",
                        "failures", "summary");
    r->places = json_object_get(r->root, "places");
    r->cases = json_object_get(r->root, "cases");
    r->failures = json_object_get(r->root, "failures");
    return r;
}

void report_place(const bench *b, const char *peer)
{
    report *r = b->report;
    const epi_device_info *device = &b->device;
    bool software = is_software_gpu(device);
    if (b->place == ON_DEVICE)
        snprintf(r->place, sizeof r->place, "%s%s", device->backend,
                 software ? ", software device" : "");
    else
        snprintf(r->place, sizeof r->place, "%s, %d thread%s", device->backend, b->threads,
                 b->threads == 1 ? "" : "s");
    printf("\n### %s\n\nDevice: %s (%s).%s Peer: %s.\n", r->place, device->name, device->version,
           software ? " It runs on the processor, so these are not GPU results." : "", peer);
    json_array_append_new(r->places, json_pack("{ss ss ss sb ss}", "place", r->place, "device",
                                               device->name, "version", device->version, "software",
                                               software, "peer", peer));
    r->table_class = NULL;
}

void bench_fail(bench *b, const char *case_name, const char *problem)
{
    report *r = b->report;
    printf("\n**%s failed:** %s\n", case_name, problem);
    r->table_header[0] = '\0';
    json_array_append_new(r->failures, json_pack("{ss ss ss}", "place", r->place, "case", case_name,
                                                 "problem", problem));
}

static void add_to_tally(report *r, const char *class_name, const char *peer, const char *case_name,
                         double ratio)
{
    tally *t = r->tallies, *end = r->tallies + r->tally_count;
    while (t < end && (strcmp(t->place, r->place) != 0 || strcmp(t->class_name, class_name) != 0 ||
                       strcmp(t->peer, peer) != 0))
        t++;
    if (t == r->tallies + MAX_TALLIES) return;
    if (t == end) {
        r->tally_count++;
        snprintf(t->place, NAME_BYTES, "%s", r->place);
        snprintf(t->class_name, NAME_BYTES, "%s", class_name);
        snprintf(t->peer, NAME_BYTES, "%s", peer);
    }
    if (t->cases == 0 || ratio < t->worst) {
        t->worst = ratio;
        snprintf(t->worst_case, NAME_BYTES, "%s", case_name);
    }
    t->cases++;
    t->log_sum += log(ratio);
}

/* Prints a heading when the class changes, and a header when the columns do. */
static void start_table(const bench *b, const contender *contenders, int count)
{
    report *r = b->report;
    char header[sizeof r->table_header];
    int length = snprintf(header, sizeof header, "| Case | Time | %.32s |", b->running->unit);
    for (int i = 1; i < count; i++)
        length += snprintf(header + length, sizeof header - (size_t)length, " %.64s | Ratio |",
                           contenders[i].name);

    if (r->table_class != b->running)
        printf("\n**%s**\n", b->running->title);
    else if (strcmp(header, r->table_header) == 0)
        return;
    r->table_class = b->running;
    memcpy(r->table_header, header, (size_t)length + 1);
    printf("\n%s Planning | Peer's planning |\n|---|", header);
    for (int i = 0; i < 2 * count + 2; i++) printf("--:|");
    printf("\n");
}

static void print_duration_cell(double seconds)
{
    static const char *const units[] = {"s", "ms", "µs", "ns"};
    int unit = 0;
    while (seconds > 0 && seconds < 0.9995 && unit < COUNT_OF(units) - 1) {
        seconds *= 1000;
        unit++;
    }
    if (seconds > 0)
        printf(" %.3g %s |", seconds, units[unit]);
    else
        printf(" |");
}

static void print_rate_cell(double rate)
{
    printf(" %.*f |", rate < 10 ? 2 : rate < 100, rate);
}

static json_t *contender_json(const contender *c, double work)
{
    if (c->problem) return json_pack("{ss ss}", "name", c->name, "problem", c->problem);
    return json_pack("{ss sf sf so*}", "name", c->name, "seconds", c->seconds, "rate",
                     work / c->seconds, "plan_seconds",
                     c->plan_seconds > 0 ? json_real(c->plan_seconds) : NULL);
}

void report_case(const bench *b, const char *case_name, double work, const contender *contenders,
                 int count)
{
    report *r = b->report;
    const contender *ours = contenders;
    json_t *peers = json_array();
    double least = INFINITY;
    start_table(b, contenders, count);
    printf("| %s |", case_name);
    print_duration_cell(ours->seconds);
    print_rate_cell(work / ours->seconds);
    for (const contender *peer = ours + 1; peer < contenders + count; peer++) {
        double peer_work = peer->work > 0 ? peer->work : work;
        json_t *entry = contender_json(peer, peer_work);
        if (peer->problem) {
            printf(" %s | |", peer->problem);
        } else {
            double ratio = peer->seconds / ours->seconds;
            print_rate_cell(peer_work / peer->seconds);
            printf(" %.2f |", ratio);
            json_object_set_new(entry, "ratio", json_real(ratio));
            if (b->running->in_suite) add_to_tally(r, "suite", peer->name, case_name, ratio);
            add_to_tally(r, b->running->name, peer->name, case_name, ratio);
            least = fmin(least, ratio);
        }
        json_array_append_new(peers, entry);
    }
    if (b->place == ON_ONE_THREAD && count > 2 && isfinite(least)) {
        if (b->running->in_suite) add_to_tally(r, "suite", "The fastest", case_name, least);
        add_to_tally(r, b->running->name, "The fastest", case_name, least);
    }
    print_duration_cell(ours->plan_seconds);
    print_duration_cell(count > 1 && !contenders[1].problem ? contenders[1].plan_seconds : 0);
    printf("\n");
    json_array_append_new(r->cases,
                          json_pack("{ss ss ss ss so so}", "place", r->place, "class",
                                    b->running->name, "case", case_name, "unit", b->running->unit,
                                    "epicycle", contender_json(ours, work), "peers", peers));
}

static void summarize(report *r)
{
    printf("\n### Summary\n\n| Backend | Class | Peer | Cases | Geometric mean | Worst | At |\n"
           "|---|---|---|--:|--:|--:|---|\n");
    for (const tally *t = r->tallies; t < r->tallies + r->tally_count; t++) {
        double mean = exp(t->log_sum / t->cases);
        printf("| %s | %s | %s | %d | %.2f | %.2f | %s |\n", t->place, t->class_name, t->peer,
               t->cases, mean, t->worst, t->worst_case);
        json_array_append_new(json_object_get(r->root, "summary"),
                              json_pack("{ss ss ss si sf sf ss}", "place", t->place, "class",
                                        t->class_name, "peer", t->peer, "cases", t->cases,
                                        "geometric_mean", mean, "worst", t->worst, "worst_case",
                                        t->worst_case));
    }
}

bool report_close(report *r, const char *json_path)
{
    if (r->tally_count > 0) summarize(r);
    size_t failures = json_array_size(r->failures);
    bool good = failures == 0 && json_array_size(r->cases) > 0;
    if (failures > 0)
        fprintf(stderr, "epicycle-bench: failed cases: %zu\n", failures);
    else if (!good)
        fprintf(stderr, "epicycle-bench: no case ran; check --backend, --class and --case\n");
    if (json_path && json_dump_file(r->root, json_path, JSON_INDENT(1) | JSON_REAL_PRECISION(5))) {
        fprintf(stderr, "epicycle-bench: cannot write %s\n", json_path);
        good = false;
    }
    json_decref(r->root);
    free(r);
    return good;
}
