// Checks each access of a kernel. These calls tell it which accesses are ordered.
#pragma once

#include "grid.h"

namespace checker {

void launch_started(const Launch& launch);
void block_started();
void block_synchronized();
void warp_synchronized(unsigned warp);

}  // namespace checker
