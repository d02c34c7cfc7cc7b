/* Reading CUDA's variables as CUDA does, and naming a socket after the GPU that they choose. */
#include "proto/wire/gpu_choice.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

#define MAX_VISIBLE_GPUS 256
#define UUID_CHARACTERS "0123456789abcdefABCDEFGIMPU-/"
#define FILE_BYTES 1024

static void file_read(const char *path, char ret_text[FILE_BYTES])
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, ret_text, FILE_BYTES - 1);
	ret_text[size > 0 ? size : 0] = '\0';
}

/* CUDA's usual order is fastest first, which leaves GPUs of one model in the order of the bus. */
static bool gpus_are_alike(void)
{
	glob_t models = {0};
	char first[FILE_BYTES], other[FILE_BYTES];
	bool alike = glob("/sys/bus/pci/drivers/nvidia/*:*/device", 0, NULL, &models) == 0;
	for (size_t i = 0; alike && i < models.gl_pathc; i++) {
		file_read(models.gl_pathv[i], i ? other : first);
		alike = i == 0 || strcmp(first, other) == 0;
	}
	globfree(&models);
	return alike;
}

/* Where on the bus the one GPU is whose UUID begins like this; or -1. */
static int64_t bus_number_of(const char *uuid)
{
	glob_t gpus = {0};
	int64_t number = -1, matches = 0;
	glob("/proc/driver/nvidia/gpus/*/information", 0, NULL, &gpus);
	for (size_t i = 0; i < gpus.gl_pathc; i++) {
		char information[FILE_BYTES];
		file_read(gpus.gl_pathv[i], information);
		if (strstr(information, uuid)) {
			number = (int64_t)i;
			matches++;
		}
	}
	globfree(&gpus);
	return matches == 1 ? number : -1;
}

/* Reads the entry that `text` begins with. As for CUDA, a number may be followed by anything. */
static struct gpu_choice entry_parse(const char *text)
{
	struct gpu_choice gpu = {GPU_NONE};
	text += strspn(text, " \t");
	char *end;
	long long number = strtoll(text, &end, 10);
	size_t length = strspn(text, UUID_CHARACTERS);
	if (end > text && number >= 0 && number <= INT32_MAX) {
		gpu.kind = GPU_NUMBER;
		gpu.number = (uint32_t)number;
	} else if ((strncmp(text, "GPU-", 4) == 0 || strncmp(text, "MIG-", 4) == 0) && length > 4 &&
		   length < sizeof gpu.uuid && strchr(", \t", text[length])) {
		gpu.kind = GPU_UUID;
		memcpy(gpu.uuid, text, length);
	}
	return gpu;
}

static const char *entry_after(const char *entry)
{
	const char *comma = strchr(entry, ',');
	return comma ? comma + 1 : "";
}

static bool is_repeated(const char *list, const char *entry, const struct gpu_choice *gpu)
{
	for (; list != entry; list = entry_after(list)) {
		struct gpu_choice earlier = entry_parse(list);
		if (earlier.number == gpu->number && strcmp(earlier.uuid, gpu->uuid) == 0)
			return true;
	}
	return false;
}

/* An invalid entry ends the list, and a repeated one empties it. Returns the list's length. */
static uint32_t list_pick(const char *list, uint32_t device, struct gpu_choice *ret_gpu)
{
	uint32_t count = 0;
	for (const char *entry = list; count < MAX_VISIBLE_GPUS; entry = entry_after(entry)) {
		struct gpu_choice gpu = entry_parse(entry);
		if (gpu.kind == GPU_NONE)
			break;
		if (is_repeated(list, entry, &gpu))
			return 0;
		if (count++ == device)
			*ret_gpu = gpu;
	}
	return count;
}

int gpu_choose(uint32_t device, struct gpu_choice *ret_gpu, struct error *err)
{
	const char *list = secure_getenv(VISIBLE_DEVICES_VARIABLE);
	const char *order = secure_getenv(DEVICE_ORDER_VARIABLE);
	struct gpu_choice gpu = {GPU_NUMBER, .number = device};
	if (list) {
		uint32_t count = list_pick(list, device, &gpu);
		if (count == 0)
			gpu = (struct gpu_choice){GPU_NONE};
		else if (device >= count)
			return error_set(err, ERROR_INVALID,
					 "there is no device %u: devices count from 0 "
					 "within " VISIBLE_DEVICES_VARIABLE ", which is '%.200s'",
					 device, list);
	}
	if (gpu.kind == GPU_NUMBER && order && strcmp(order, BUS_ORDER) == 0 && !gpus_are_alike())
		gpu.kind = GPU_BUS_NUMBER;
	*ret_gpu = gpu;
	return 0;
}

/* A UUID is not turned into a number here. The driver may know it only while the GPU is in use, and
 * a name that changed once the daemon ran would hide that daemon and its saved arrays. */
void gpu_user_name(const struct gpu_choice *gpu, char ret_name[GPU_NAME_BYTES])
{
	if (gpu->kind == GPU_NUMBER || gpu->kind == GPU_BUS_NUMBER)
		snprintf(ret_name, GPU_NAME_BYTES, "gpu%u%s", gpu->number,
			 gpu->kind == GPU_BUS_NUMBER ? "-pci" : "");
	else
		snprintf(ret_name, GPU_NAME_BYTES, "%s",
			 gpu->kind == GPU_UUID ? gpu->uuid : "nogpu");
	for (char *slash; (slash = strchr(ret_name, '/'));)
		*slash = '-';
}

/* The system's sockets are numbered in whichever order their units were given. */
void gpu_system_name(const struct gpu_choice *gpu, char ret_name[GPU_NAME_BYTES])
{
	int64_t number =
		gpu->kind == GPU_NUMBER || gpu->kind == GPU_BUS_NUMBER ? (int64_t)gpu->number : -1;
	if (gpu->kind == GPU_UUID && gpus_are_alike())
		number = bus_number_of(gpu->uuid);
	gpu_user_name(number < 0 ? gpu
				 : &(struct gpu_choice){GPU_NUMBER, .number = (uint32_t)number},
		      ret_name);
}
