/* Directories that look like /sys/bus/event_source/devices on several machines. */
#pragma once

#include <stdbool.h>

const char *mock_sysfs_skylake(void);
const char *mock_sysfs_alder_lake(void);
const char *mock_sysfs_haswell(bool smt);
const char *mock_sysfs_zen4(void);
const char *mock_sysfs_empty(void);
