/* The benchmark's options, and its walk over backends and classes. */
#include "../support/standin_name.h"
#include "report.h"
#include "transforms.h"

#include <fnmatch.h>
#include <getopt.h>
#include <stdlib.h>

#define MAX_CLASSES 64

static const bench_class *classes[MAX_CLASSES];
static int class_count;

typedef struct options {
    const char *backends, *class_patterns, *case_patterns, *json;
    double threads, seconds, mebibytes; /* 0 for the default */
    bool process_clock;
} options;

void bench_add_classes(const bench_class *added, int count)
{
    for (int i = 0; i < count && class_count < MAX_CLASSES; i++) classes[class_count++] = &added[i];
}

/* Copies out the first item of a comma-separated list. Returns the rest, or NULL after the last. */
static const char *next_item(const char *list, char item[static 128])
{
    size_t length = strcspn(list, ",");
    snprintf(item, 128, "%.*s", (int)length, list);
    return list[length] ? list + length + 1 : NULL;
}

static bool matches(const char *patterns, const char *name)
{
    if (!patterns) return true;
    while (patterns) {
        char pattern[128];
        patterns = next_item(patterns, pattern);
        if (fnmatch(pattern, name, 0) == 0) return true;
    }
    return false;
}

bool bench_wants(const bench *b, const char *case_name)
{
    return matches(b->case_patterns, case_name);
}

static bool class_runs(const options *o, const bench_class *c, bench_place place)
{
    return (c->places & place) && (matches(o->class_patterns, c->name) ||
                                   (c->in_suite && matches(o->class_patterns, "suite")));
}

static void run_classes(const options *o, bench *b)
{
    bool any = false;
    for (int i = 0; i < class_count; i++) any |= class_runs(o, classes[i], b->place);
    if (!any) return;

    char about[3 * ABOUT_BYTES + 16], other[ABOUT_BYTES];
    b->peer = peer_open(b->device.backend, &b->device, about);
    /* IPP has no threads. */
    for (int i = 0; b->place != ON_DEVICE && i < (b->place == ON_THREADS ? 1 : 2); i++) {
        b->intel[i] = peer_open(i ? "ipp" : "mkl", &b->device, other);
        if (b->intel[i]) sprintf(about + strlen(about), ". Also %s", other);
    }
    report_place(b, about);
    for (int i = 0; i < class_count; i++) {
        b->running = classes[i];
        if (class_runs(o, classes[i], b->place)) classes[i]->run(b);
    }
    if (b->peer) b->peer->close();
    for (int i = 0; i < COUNT_OF(b->intel); i++)
        if (b->intel[i]) b->intel[i]->close();
}

/* Returns whether the backend runs on the host. */
static bool run_backend(const options *o, report *r, const char *backend, int threads)
{
    bench b = {.threads = threads,
               .device = EPI_DEVICE_INFO(),
               .case_patterns = o->case_patterns,
               .seconds = o->seconds > 0 ? o->seconds : 0.2,
               .process_clock = o->process_clock,
               .report = r};
    epi_status status = epi_context_create(
        &EPI_CONTEXT_OPTIONS(.backend = backend, .threads = threads, .validate = EPI_OFF),
        &b.context);
    if (status == EPI_OK) status = epi_context_device(b.context, &b.device);
    if (status == EPI_OK) {
        double fill = is_software_gpu(&b.device) ? 8 : 1024;
        b.fill_bytes = (int64_t)((o->mebibytes > 0 ? o->mebibytes : fill) * 0x1p20);
        b.place = threads == 1 ? ON_ONE_THREAD : ON_THREADS;
        if (b.device.kind != EPI_DEVICE_HOST) b.place = ON_DEVICE;
        run_classes(o, &b);
    } else if (o->backends) {
        bench_fail(&b, backend, epi_last_error());
    } else {
        fprintf(stderr, "epicycle-bench: skipping %s: %s\n", backend, epi_last_error());
    }
    epi_context_destroy(b.context);
    return status == EPI_OK && b.place != ON_DEVICE;
}

static void print_usage(FILE *to)
{
    fputs("usage: epicycle-bench [OPTION...] [SHAPE...]\n"
          "Compares Epicycle with its peers, and prints Markdown tables.\n\n"
          "  SHAPE           " SHAPE_SYNTAX ", in place of the classes\n"
          "  --backend LIST  such as cpu,vulkan:1 (default: every backend that starts)\n"
          "  --class LIST    classes to run, as shell patterns; \"suite\" is those marked *\n"
          "  --case LIST     cases to run, as shell patterns such as 'r2c:*,1024x*'\n"
          "  --threads N     for the threaded classes (default: 2), and for shapes (default: 1)\n"
          "  --seconds S     to time each contender in each case (default: 0.2)\n"
          "  --mib M         what fills a device (default: 1024, and 8 on a software device)\n"
          "  --process-clock time by the process's processor time: for a software device with one\n"
          "                  thread, on a machine that has other work\n"
          "  --intel         for ./dev bench, as its first option: install IPP and MKL in build/\n"
          "  --json FILE     also write the results there\n\nClasses:\n",
          to);
    for (int i = 0; i < class_count; i++)
        fprintf(to, "  %-13s %c %s\n", classes[i]->name, classes[i]->in_suite ? '*' : ' ',
                classes[i]->title);
}

static bool read_number(const char *name, double least, double *number)
{
    char *end = NULL;
    *number = strtod(optarg, &end);
    if (*end == '\0' && *number >= least && *number <= 65536) return true;
    fprintf(stderr, "epicycle-bench: --%s takes a number from %g to 65536, not '%s'\n", name, least,
            optarg);
    return false;
}

/* Returns an exit status, or -1 to go on. */
static int read_options(int argc, char **argv, options *o)
{
    static const struct option known[] = {
        {"backend", required_argument, NULL, 'b'}, {"class", required_argument, NULL, 'c'},
        {"case", required_argument, NULL, 'k'},    {"threads", required_argument, NULL, 't'},
        {"seconds", required_argument, NULL, 's'}, {"mib", required_argument, NULL, 'm'},
        {"process-clock", no_argument, NULL, 'p'}, {"json", required_argument, NULL, 'j'},
        {"help", no_argument, NULL, 'h'},          {0}};
    bool good = true;
    for (int letter; good && (letter = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        switch (letter) {
        case 'b': o->backends = optarg; break;
        case 'c': o->class_patterns = optarg; break;
        case 'k': o->case_patterns = optarg; break;
        case 'p': o->process_clock = true; break;
        case 'j': o->json = optarg; break;
        case 't': good = read_number("threads", 1, &o->threads); break;
        case 's': good = read_number("seconds", 0.001, &o->seconds); break;
        case 'm': good = read_number("mib", 0.001, &o->mebibytes); break;
        case 'h': print_usage(stdout); return 0;
        default: print_usage(stderr); return 2;
        }
    }
    for (int i = optind; good && i < argc; i++) {
        good = shape_parse(argv[i], &(fft_shape){0});
        if (!good) fprintf(stderr, "epicycle-bench: '%s' is not " SHAPE_SYNTAX "\n", argv[i]);
    }
    return good ? -1 : 2;
}

int main(int argc, char **argv)
{
    options o = {0};
    int status = read_options(argc, argv, &o);
    if (status >= 0) return status;
    setvbuf(stdout, NULL, _IOLBF, 0);

    static bench_class given = {"given", "Given shapes", "GFLOP/s", .run = run_shapes_as_given};
    if (optind < argc) {
        given.places = ON_DEVICE | (o.threads >= 2 ? ON_THREADS : ON_ONE_THREAD);
        given.cases = argv + optind;
        class_count = 0;
        bench_add_classes(&given, 1);
    }

    report *r = report_open();
    if (!r) {
        perror("epicycle-bench");
        return 1;
    }
    int threads = o.threads > 0 ? (int)o.threads : 2;
    for (const char *list = o.backends ? o.backends : "cpu,cuda,opencl,vulkan"; list;) {
        char backend[128];
        list = next_item(list, backend);
        if (run_backend(&o, r, backend, 1) && threads > 1) run_backend(&o, r, backend, threads);
    }
    return report_close(r, o.json) ? 0 : 1;
}
