/* Copying the bytes of ordinary operands. */
#include "client/lib/memory/ordinary.h"

/* Waking the threads would cost a smaller copy more than they save. */
#define MIN_THREADED_COPY_BYTES (256 * KIB)

/* NULL if the calling thread is to copy alone. */
static struct copier *copier_for(struct copy_threads *threads, uint64_t bytes)
{
	if (!threads || !threads->count || bytes < MIN_THREADED_COPY_BYTES)
		return NULL;
	if (!threads->copier)
		threads->copier = copier_new(threads->count, threads->spin_ns);
	return threads->copier;
}

static void bytes_copy(struct copy_means means, void *to, const void *from, uint64_t bytes)
{
	struct copier *copier = copier_for(means.threads, bytes);
	if (copier)
		copier_start(copier, to, from, bytes);
	if (means.link)
		link_flush(means.link);
	if (copier)
		copier_finish(copier);
	else
		memcpy(to, from, bytes);
}

/* `in` and `out` are where item 0 is or would be. The copy threads take no part in this. */
static void items_copy(struct copy_means means, struct strided_copy copy, const char *in, char *out,
		       uint64_t begin, uint64_t bytes)
{
	if (means.link)
		link_flush(means.link);
	struct walk walk;
	walk_init(&walk, &copy);
	walk_copy(&walk, in, out, begin / copy.item_bytes, bytes / copy.item_bytes);
}

void ordinary_read(struct copy_means means, const struct operand *operand, uint64_t begin,
		   uint64_t bytes, void *to)
{
	if (operand->is_strided)
		items_copy(means, operand_strided_copy(operand, NULL), operand->data,
			   (char *)to - begin, begin, bytes);
	else
		bytes_copy(means, to, (const char *)operand->data + begin, bytes);
}

void ordinary_write(struct copy_means means, const struct operand *operand, uint64_t begin,
		    uint64_t bytes, const void *from)
{
	if (operand->is_strided)
		items_copy(means, operand_strided_copy(NULL, operand), (const char *)from - begin,
			   (char *)operand->data, begin, bytes);
	else
		bytes_copy(means, (char *)operand->data + begin, from, bytes);
}
