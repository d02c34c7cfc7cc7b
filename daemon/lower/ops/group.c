/* The steps of group. */
#include "daemon/lower/family.h"

const struct family group_family;
