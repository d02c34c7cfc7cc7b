/* Making sealed memfds. */
#include "client/lib/transport/memfd.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

int memfd_new(const char *name, uint64_t bytes)
{
	AUTO_CLOSE int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || ftruncate(fd, (off_t)bytes) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return -1;
	return fd_release(&fd);
}

uint64_t memfd_inode(int fd)
{
	struct stat st = {0};
	fstat(fd, &st);
	return st.st_ino;
}
