/* The example driver, with a table that states TABLE_BYTES as its size. Every slot that the library
 * must not use, because it is past that size or past the library's own table, aborts. */
#include <epicycle/driver.h>
#include <stdlib.h>
#include <string.h>

epi_driver_entry example_driver;

enum { LATER_SLOTS = 64 };
typedef void any_slot(void);
struct longer_table {
    epi_driver known;
    any_slot *later[LATER_SLOTS];
};

const epi_driver *epicycle_driver(const epi_services *services)
{
    static struct longer_table table;
    any_slot *const trap = abort;
    const size_t stated = TABLE_BYTES;
    const size_t usable = stated < sizeof table.known ? stated : sizeof table.known;
    table.known = *example_driver(services);
    table.known.size = (uint32_t)stated;
    for (size_t at = usable; at < sizeof table; at += sizeof trap)
        memcpy((char *)&table + at, &trap, sizeof trap);
    return &table.known;
}
