/* The mark of a process: a page that a fork wipes, or else its pid. */
#include "client/lib/reconnecting/owner_mark.h"

#include <sys/mman.h>

void owner_mark_init(struct owner_mark *mark)
{
	*mark = (struct owner_mark){.pid = getpid()};
	bool *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page == MAP_FAILED)
		return;
	mark->page = page;
	*page = true;
	if (madvise(page, 1, MADV_WIPEONFORK) < 0)
		owner_mark_done(mark);
}

void owner_mark_done(struct owner_mark *mark)
{
	if (mark->page)
		munmap(mark->page, 1);
	mark->page = NULL;
}

bool owner_mark_take_over(struct owner_mark *mark)
{
	if (mark->page ? *mark->page : mark->pid == getpid())
		return false;
	mark->pid = getpid();
	if (mark->page)
		*mark->page = true;
	return true;
}
