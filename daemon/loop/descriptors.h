/* Descriptors that clients cost us: how many each user may, and closing them without waiting. */
#pragma once

#include "daemon/loop/account.h"

/* The most that Linux passes in one message. */
#define MAX_FDS_AT_ONCE 253

/* Closes it on a thread of that user's. A close can wait for ever, as on a FUSE mount that hangs.
 */
void descriptor_discard(uid_t uid, int fd);

/* The same for a client's socket, if descriptors could be waiting in it. */
void socket_discard(uid_t uid, int fd);

/* Reads the process's limit again. */
void descriptors_note_limit(struct account_table *table);

/* How many more the user may have: for connections, waiting for an attach, or not yet closed. */
uint64_t descriptors_room(const struct account *account);

int descriptors_refuse(const struct account *account, struct error *err);
