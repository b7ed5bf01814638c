/* The module of the model backend, whose table is in the test program. */
#include <epicycle/driver.h>

extern const epi_driver model_driver;

const epi_driver *epicycle_driver(const epi_services *services)
{
    (void)services;
    return &model_driver;
}
