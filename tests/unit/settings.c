/* Takes griddled's arguments and prints the settings that result, since status shows only some. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "daemon/config.h"

int main(int argc, char **argv)
{
	struct config config;
	struct error error = {0};
	if (config_load(&config, argc, argv, &error) != 0) {
		fprintf(stderr, "%s\n", error.message);
		return 1;
	}
	/* Going by offset takes in settings that are added later. */
	for (size_t offset = offsetof(struct config, limits); offset < sizeof config;
	     offset += sizeof(uint64_t)) {
		uint64_t value;
		memcpy(&value, (const char *)&config + offset, sizeof value);
		printf("%zu: %" PRIu64 "\n", offset, value);
	}
	return 0;
}
