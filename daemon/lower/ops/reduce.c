/* The steps of reduce. */
#include "daemon/lower/family.h"

const struct family reduce_family;
