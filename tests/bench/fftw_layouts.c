/* The classes that go through FFTW's guru interface: the drop-in against FFTW itself, and against
 * MKL's version of that interface. All three are opened at run time. */
#include "library.h"

#include <dlfcn.h>
#include <fftw3.h>
#include <stdlib.h>

typedef enum family { DFT, SPLIT_DFT, DFT_R2C, DFT_C2R, R2R } family;

/* Dimensions are {n, input stride, output stride}, and end at the first whose n is 0. */
typedef struct layout {
    const char *name;
    family family;
    fftw_iodim64 axes[4], loops[3];
    fftw_r2r_kind kind;
    bool in_place, is_single;
} layout;

typedef struct guru_job {
    void *library, *plan;
    const layout *layout;
    void (*execute)(void *plan);
} guru_job;

static void *find(const guru_job *job, const char *name)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "fftw%s_%s", job->layout->is_single ? "f" : "", name);
    return dlsym(job->library, symbol);
}

static int rank_of(const fftw_iodim64 *dims)
{
    int rank = 0;
    while (dims[rank].n) rank++;
    return rank;
}

static int64_t points_in(const fftw_iodim64 *dims)
{
    return dims->n ? dims->n * points_in(dims + 1) : 1;
}

static int64_t last_index(const fftw_iodim64 *dims)
{
    if (!dims->n) return 0;
    return (dims->n - 1) * (dims->is > dims->os ? dims->is : dims->os) + last_index(dims + 1);
}

/* The imaginary parts of split arrays lie `half` bytes after the real ones. */
static void *plan_guru(const guru_job *job, char *in, char *out, int64_t half)
{
#define DIMENSIONS int, const fftw_iodim64 *, int, const fftw_iodim64 *
    static const char *const names[] = {"plan_guru64_dft", "plan_guru64_split_dft",
                                        "plan_guru64_dft_r2c", "plan_guru64_dft_c2r",
                                        "plan_guru64_r2r"};
    const layout *l = job->layout;
    union {
        void *symbol;
        void *(*dft)(DIMENSIONS, void *, void *, int, unsigned);
        void *(*split)(DIMENSIONS, void *, void *, void *, void *, unsigned);
        void *(*real)(DIMENSIONS, void *, void *, unsigned);
        void *(*r2r)(DIMENSIONS, void *, void *, const fftw_r2r_kind *, unsigned);
    } planner = {find(job, names[l->family])};
    const fftw_r2r_kind kinds[] = {l->kind, l->kind, l->kind};
    if (!planner.symbol) return NULL;
#define SHAPE rank_of(l->axes), l->axes, rank_of(l->loops), l->loops
    switch (l->family) {
    case DFT: return planner.dft(SHAPE, in, out, FFTW_FORWARD, FFTW_MEASURE);
    case SPLIT_DFT: return planner.split(SHAPE, in, in + half, out, out + half, FFTW_MEASURE);
    case R2R: return planner.r2r(SHAPE, in, out, kinds, FFTW_MEASURE);
    default: return planner.real(SHAPE, in, out, FFTW_MEASURE);
    }
}

static const char *run_guru(void *state, int64_t repeats)
{
    const guru_job *job = state;
    for (int64_t i = 0; i < repeats; i++) job->execute(job->plan);
    return NULL;
}

/* The real FFTW is opened first: once the drop-in is loaded, it too answers to that name. */
static void open_libraries(bool is_single, guru_job jobs[static 3])
{
    char folder[PATH_MAX], path[PATH_MAX + 64];
    const char *name = is_single ? "libfftw3f.so.3" : "libfftw3.so.3";
    program_folder(folder);
    snprintf(path, sizeof path, "%s/../../frontends/fftw/%s", folder, name);
    jobs[1].library = dlopen(name, RTLD_NOW);
    jobs[2].library = dlopen("libmkl_rt.so", RTLD_NOW);
    jobs[0].library = jobs[1].library ? dlopen(path, RTLD_NOW) : NULL;
}

static void compare_layout(bench *b, const layout *l, guru_job jobs[static 3])
{
    const epi_type type = l->is_single ? EPI_F32 : EPI_F64;
    /* An odd number of cache lines, so that the two halves of split arrays share no cache set. */
    const int64_t count = (last_index(l->axes) + last_index(l->loops) + 32) / 32 * 64 + 32;
    const int64_t bytes = count * epi_type_size(type);
    char *memory = bench_alloc(4 * bytes);
    if (!memory) {
        bench_fail(b, l->name, "out of memory");
        return;
    }
    char *input = memory, *expected = input + bytes, *in = expected + bytes;
    char *out = l->in_place ? in : in + bytes;
    bench_random(type, input, count);

    contender contenders[] = {{.name = "Epicycle"}, {.name = "FFTW"}, {.name = "MKL"}};
    const int libraries = jobs[2].library ? 3 : 2;
    static const int fftw_first[] = {1, 0, 2};
    for (int turn = 0; turn < libraries; turn++) {
        const int i = fftw_first[turn];
        contender *c = &contenders[i];
        jobs[i].layout = l;
        *(void **)&jobs[i].execute = find(&jobs[i], "execute");
        *c = (contender){c->name, run_guru, &jobs[i], .plan_seconds = bench_now(b)};
        jobs[i].plan = plan_guru(&jobs[i], in, out, bytes / 2);
        c->plan_seconds = bench_now(b) - c->plan_seconds;
        if (!jobs[i].plan) {
            c->problem = "has none";
            continue;
        }
        memset(out, 0, (size_t)bytes);
        memcpy(in, input, (size_t)bytes);
        run_guru(&jobs[i], 1);
        if (turn == 0) memcpy(expected, out, (size_t)bytes);
        if (bench_distance(type, out, expected, count) > (l->is_single ? 1e-5 : 1e-13))
            c->problem = "differs from FFTW";
    }
    /* Repeated in place, random values would grow to infinity. */
    if (l->in_place && l->axes->n) memset(in, 0, (size_t)bytes);
    bench_compare(b, l->name, 1e-6 * (double)(points_in(l->axes) * points_in(l->loops)), contenders,
                  libraries);
    for (int i = 0; i < libraries; i++) {
        void (*destroy)(void *plan);
        *(void **)&destroy = find(&jobs[i], "destroy_plan");
        if (jobs[i].plan) destroy(jobs[i].plan);
    }
    free(memory);
}

static void run_layouts(bench *b)
{
    for (const layout *l = b->running->cases; l->name; l++) {
        guru_job jobs[3] = {0};
        if (!bench_wants(b, l->name)) continue;
        open_libraries(l->is_single, jobs);
        if (!jobs[0].library) {
            fprintf(stderr, "epicycle-bench: skipping %s: %s\n", b->running->name, dlerror());
            return;
        }
        compare_layout(b, l, jobs);
    }
}

/* clang-format off */
#define ROWS(n, batch) .axes = {{n, 1, 1}}, .loops = {{batch, n, n}}
#define INTERLEAVED(n, batch) .axes = {{n, batch, batch}}, .loops = {{batch, 1, 1}}
#define FIELD(n, batch)                                                                            \
    .axes = {{n, (n) * (n) * (batch), (n) * (n) * (batch)}, {n, (n) * (batch), (n) * (batch)},     \
             {n, batch, batch}}, .loops = {{batch, 1, 1}}
#define BLOCKS(n, batch) .axes = {{n, n, n}, {n, 1, 1}}, .loops = {{batch, (n) * (n), (n) * (n)}}
#define TRANSPOSE(rows, columns) .loops = {{rows, columns, 1}, {columns, 1, rows}}
#define LAYOUT_CLASS(name, title, ...)                                                             \
    {name, title, "Mpoints/s", ON_ONE_THREAD, false, run_layouts,                                  \
     (const layout[]){__VA_ARGS__, {0}}}

static const bench_class layout_classes[] = {
    LAYOUT_CLASS("interleaved", "Drop-in: interleaved batches",
        {"f64:64x3", DFT, INTERLEAVED(64, 3)},
        {"f64:1024x3", DFT, INTERLEAVED(1024, 3)},
        {"f64:360x5", DFT, INTERLEAVED(360, 5)},
        {"f64:256x18", DFT, INTERLEAVED(256, 18)},
        {"1024x6", DFT, INTERLEAVED(1024, 6), .is_single = true},
        {"f64:16.16.16x3, in place", DFT, FIELD(16, 3), .in_place = true},
        {"f64:32.32.32x18, in place", DFT, FIELD(32, 18), .in_place = true},
        {"f64:32.32x9, in place", DFT, .axes = {{32, 288, 288}, {32, 9, 9}}, {{9, 1, 1}}, .in_place = true},
        {"r2c:f64:480.640x3", DFT_R2C, .axes = {{480, 1920, 963}, {640, 3, 3}}, {{3, 1, 1}}},
        {"r2c:f64:1024x4", DFT_R2C, INTERLEAVED(1024, 4)}),
    LAYOUT_CLASS("split", "Drop-in: split complex",
        {"f64:64x1", SPLIT_DFT, ROWS(64, 1)},
        {"f64:1024x1", SPLIT_DFT, ROWS(1024, 1)},
        {"f64:16x256", SPLIT_DFT, ROWS(16, 256)},
        {"f64:1000x8", SPLIT_DFT, ROWS(1000, 8)},
        {"4096x1", SPLIT_DFT, ROWS(4096, 1), .is_single = true},
        {"f64:128.128x1", SPLIT_DFT, BLOCKS(128, 1)}),
    LAYOUT_CLASS("r2r", "Drop-in: cosine, sine, half-complex and Hartley",
        {"dct2:f64:8.8x1", R2R, BLOCKS(8, 1), .kind = FFTW_REDFT10},
        {"dct2:f64:8.8x256", R2R, BLOCKS(8, 256), .kind = FFTW_REDFT10},
        {"dct3:8.8x256", R2R, BLOCKS(8, 256), .kind = FFTW_REDFT01, .is_single = true},
        {"dct2:f64:8.8 tiles of 256.256", R2R, .axes = {{8, 256, 256}, {8, 1, 1}},
         {{32, 2048, 2048}, {32, 8, 8}}, .kind = FFTW_REDFT10},
        {"dct2:f64:1024x1", R2R, ROWS(1024, 1), .kind = FFTW_REDFT10},
        {"dct3:f64:1000x8", R2R, ROWS(1000, 8), .kind = FFTW_REDFT01},
        {"dct4:256x16", R2R, ROWS(256, 16), .kind = FFTW_REDFT11, .is_single = true},
        {"dct1:f64:513x1", R2R, ROWS(513, 1), .kind = FFTW_REDFT00},
        {"dst1:f64:127.127x1", R2R, BLOCKS(127, 1), .kind = FFTW_RODFT00},
        {"dst2:f64:256.256x1", R2R, BLOCKS(256, 1), .kind = FFTW_RODFT10},
        {"r2hc:f64:128x1", R2R, ROWS(128, 1), .kind = FFTW_R2HC},
        {"r2hc:f64:1024x1", R2R, ROWS(1024, 1), .kind = FFTW_R2HC},
        {"hc2r:f64:1024x16", R2R, ROWS(1024, 16), .kind = FFTW_HC2R},
        {"r2hc:f64:64.64x1", R2R, BLOCKS(64, 1), .kind = FFTW_R2HC},
        {"dht:f64:4096x1", R2R, ROWS(4096, 1), .kind = FFTW_DHT}),
    LAYOUT_CLASS("transposes", "Drop-in: transposes",
        {"f64:64.64", R2R, TRANSPOSE(64, 64)},
        {"f64:1000.700", R2R, TRANSPOSE(1000, 700)},
        {"1024.1024", R2R, TRANSPOSE(1024, 1024), .is_single = true},
        {"complex f64:300.200", DFT, TRANSPOSE(300, 200)},
        {"f64:512.512, in place", R2R, TRANSPOSE(512, 512), .in_place = true},
        {"f64:1000.700, in place", R2R, TRANSPOSE(1000, 700), .in_place = true},
        {"complex f64:256.128, in place", DFT, TRANSPOSE(256, 128), .in_place = true}),
};
/* clang-format on */
BENCH_CLASSES(layout_classes)
