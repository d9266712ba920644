/*
 * A suspend or hibernation takes all CPUs but the first down and up again, with no uevent, and
 * their events stay dead. So does one that is aborted, which no clock shows. A clock event of our
 * own on the last CPU dies with the others, and so tells of them all.
 */
#pragma once

#include "base/types.h"

struct hs_suspend_watch {
	int fd; /* negative with one CPU, or for a user who can have no events on whole CPUs */
	u64 count;
};

void hs_suspend_watch_renew(struct hs_suspend_watch *watch);
/* Whether it has happened since the last renewal. Interrupts one CPU. */
bool hs_suspend_watch_has_fired(struct hs_suspend_watch *watch);
