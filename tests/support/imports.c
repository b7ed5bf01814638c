/* Rewrites the addresses that the dynamic loader gave a library for its imported functions. */
#include "imports.h"
#include "harness.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* glibc has already added the library's base to those entries that are addresses. */
static uintptr_t dynamic_entry(const struct link_map *map, int tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

static void *pointer_to(uintptr_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static void overwrite(uintptr_t slot, void *function)
{
    uintptr_t page_bytes = (uintptr_t)getpagesize();
    EXPECT(mprotect(pointer_to(slot - slot % page_bytes), page_bytes, PROT_READ | PROT_WRITE) == 0,
           "cannot write to a library's table of imports");
    *(void **)pointer_to(slot) = function;
}

void redirect_imports(void *library, import_chooser *choose)
{
    static const int tables[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
    struct link_map *map;
    EXPECT(dlinfo(library, RTLD_DI_LINKMAP, &map) == 0, "%s", dlerror());
    const ElfW(Sym) *symbols = pointer_to(dynamic_entry(map, DT_SYMTAB));
    const char *names = pointer_to(dynamic_entry(map, DT_STRTAB));
    for (int t = 0; t < COUNT_OF(tables); t++) {
        const ElfW(Rela) *uses = pointer_to(dynamic_entry(map, tables[t][0]));
        for (size_t i = 0; i < dynamic_entry(map, tables[t][1]) / sizeof *uses; i++) {
            const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(uses[i].r_info)];
            if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
                continue;
            void *function = choose(library, names + symbol->st_name);
            if (function) overwrite(map->l_addr + uses[i].r_offset, function);
        }
    }
}

void *epicycle_library(void)
{
    void *library = dlopen("libepicycle.so.0", RTLD_NOW | RTLD_NOLOAD);
    EXPECT(library, "%s", dlerror());
    return library;
}
