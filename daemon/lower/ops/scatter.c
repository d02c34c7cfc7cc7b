/* The steps of scatter. */
#include "daemon/lower/family.h"

const struct family scatter_family;
