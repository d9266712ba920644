/* In slabs, because instrumented code holds the addresses of their counts. */
#include "engine.h"

#define BLOCKS_PER_SLAB 4096
#define MOST_SLABS 65536

UInt block_count;

static struct block *slabs[MOST_SLABS];

struct block *block_at(UInt index)
{
	return &slabs[index / BLOCKS_PER_SLAB][index % BLOCKS_PER_SLAB];
}

struct block *block_new(Addr address)
{
	if (!(block_count % BLOCKS_PER_SLAB))
		slabs[block_count / BLOCKS_PER_SLAB] = ALLOCATE(struct block, BLOCKS_PER_SLAB);
	block_at(block_count)->address = address;
	return block_at(block_count++);
}
