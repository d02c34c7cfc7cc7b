/* The steps of select. */
#include "daemon/lower/family.h"

const struct family select_family;
