/* Evaluating runs of items. */
#include "daemon/cpu/evaluator.h"
