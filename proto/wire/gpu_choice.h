/* Which GPU a device number means in this process's environment, worked out without CUDA.
 * client/python/griddle/_transport/gpu_choice.py follows the same rules. */
#pragma once

#include "proto/base/error.h"

#define VISIBLE_DEVICES_VARIABLE "CUDA_VISIBLE_DEVICES"
#define DEVICE_ORDER_VARIABLE "CUDA_DEVICE_ORDER"
#define BUS_ORDER "PCI_BUS_ID"

/* Holds the longest identifier, MIG-GPU-<uuid>/<instance>/<instance>, with its NUL. */
#define GPU_NAME_BYTES 56

enum gpu_kind {
	GPU_NONE,       /* the environment hides them all */
	GPU_NUMBER,     /* by CUDA's usual order */
	GPU_BUS_NUMBER, /* by the PCI bus, on a machine where that may be another order */
	GPU_UUID        /* a GPU or a MIG instance */
};

struct gpu_choice {
	enum gpu_kind kind;
	uint32_t number; /* 0 for the kinds that have none */
	char uuid[GPU_NAME_BYTES];
};

/* Takes that entry of CUDA_VISIBLE_DEVICES, if it is set. Fails if the list is too short. */
int gpu_choose(uint32_t device, struct gpu_choice *ret_gpu, struct error *err);

/* The names of the user's socket and of the system's, without ".sock". */
void gpu_user_name(const struct gpu_choice *gpu, char ret_name[GPU_NAME_BYTES]);
void gpu_system_name(const struct gpu_choice *gpu, char ret_name[GPU_NAME_BYTES]);
