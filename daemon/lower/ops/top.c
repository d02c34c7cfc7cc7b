/* The steps of top. */
#include "daemon/lower/family.h"

const struct family top_family;
