/* Mutates an input of messages.c as values, since most changes to its bytes make it unreadable and
 * would test only the framing. */
#include "proto/wire/job.h"
#include "tests/bench/random.h"
#include "tests/fuzz/fuzz.h"

#define MAX_MESSAGES 32
#define MAX_NODES 2048
#define MAX_DATA_BYTES 600

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other_data,
				 size_t other_size, uint8_t *out, size_t max_size, unsigned seed);

struct tree_node {
	msgpack_object *value;
	msgpack_object *parent;
	const msgpack_object *key; /* under which it lies, in a map or in a list in one; or NULL */
};

struct tree {
	uint8_t manner;
	msgpack_object root; /* a list of the messages */
	struct tree_node nodes[MAX_NODES];
	size_t node_count;
};

static msgpack_zone zone;
static uint64_t random_state;

static uint64_t random_below(uint64_t bound)
{
	return random_mix(++random_state) % bound;
}

static void begin(unsigned seed)
{
	if (!zone.chunk_size)
		CHECK(msgpack_zone_init(&zone, 256 * KIB));
	msgpack_zone_clear(&zone);
	random_state = random_mix(seed);
}

/* A copy, with room for `more_bytes` of zeros. */
static void *copy_of(const void *data, size_t bytes, size_t more_bytes)
{
	char *copy = msgpack_zone_malloc(&zone, bytes + more_bytes + 1);
	CHECK(copy);
	memset(copy, 0, bytes + more_bytes);
	return bytes ? memcpy(copy, data, bytes) : copy;
}

static void list_nodes(struct tree *tree, struct tree_node node)
{
	msgpack_object *value = node.value;
	if (node.parent && tree->node_count < MAX_NODES)
		tree->nodes[tree->node_count++] = node;
	for (uint32_t i = 0; value->type == MSGPACK_OBJECT_ARRAY && i < value->via.array.size; i++)
		list_nodes(tree, (struct tree_node){&value->via.array.ptr[i], value, node.key});
	for (uint32_t i = 0; value->type == MSGPACK_OBJECT_MAP && i < value->via.map.size; i++) {
		msgpack_object_kv *entry = &value->via.map.ptr[i];
		list_nodes(tree, (struct tree_node){&entry->val, value, &entry->key});
	}
}

/* Takes the whole messages at the start. Returns false if there is none. */
static bool tree_read(struct tree *tree, const uint8_t *data, size_t size)
{
	const char *bytes = copy_of(data, size, 0);
	msgpack_object *messages = copy_of(NULL, 0, MAX_MESSAGES * sizeof *messages);
	uint32_t count = 0;
	struct error err;
	/* msgpack-c would believe any header, so the walk is checked first. */
	for (size_t offset = 1;
	     count < MAX_MESSAGES && offset < size &&
	     message_find_end(&(struct message_walk){0}, bytes + offset, size - offset, &err) > 0 &&
	     msgpack_unpack(bytes, size, &offset, &zone, &messages[count]) > 0;)
		count++;
	tree->manner = bytes[0];
	tree->root = (msgpack_object){MSGPACK_OBJECT_ARRAY, {.array = {count, messages}}};
	tree->node_count = 0;
	list_nodes(tree, (struct tree_node){.value = &tree->root});
	return count > 0;
}

/* Gives an inline operand as much data as its dtype and shape ask for. */
static void fit_data(const struct tree_node *node)
{
	msgpack_object_bin *data = &node->value->via.bin;
	struct layout layout;
	struct error err;
	if (node->value->type != MSGPACK_OBJECT_BIN ||
	    layout_find(node->parent, &layout, &err) < 0 || layout.bytes == data->size ||
	    layout.bytes > MAX_DATA_BYTES)
		return;
	char *fitted = copy_of(NULL, 0, layout.bytes);
	for (size_t i = 0; data->size && i < layout.bytes; i++)
		fitted[i] = data->ptr[i % data->size];
	*data = (msgpack_object_bin){layout.bytes, fitted};
}

/* Returns 0 if it does not fit. */
static size_t tree_write(struct tree *tree, uint8_t *out, size_t max_size)
{
	tree->node_count = 0;
	list_nodes(tree, (struct tree_node){.value = &tree->root});
	for (size_t i = random_below(16) ? 0 : tree->node_count; i < tree->node_count; i++)
		fit_data(&tree->nodes[i]);

	msgpack_sbuffer buffer = {0};
	msgpack_packer packer = {&buffer, msgpack_sbuffer_write};
	msgpack_sbuffer_write(&buffer, (const char *)&tree->manner, 1);
	for (uint32_t i = 0; i < tree->root.via.array.size; i++)
		msgpack_pack_object(&packer, tree->root.via.array.ptr[i]);
	size_t size = buffer.size <= max_size ? buffer.size : 0;
	memcpy(out, buffer.data, size);
	msgpack_sbuffer_destroy(&buffer);
	return size;
}

/* A request's own fields are few, and one that is wrong ends the connection. */
static struct tree_node *any_node(struct tree *tree)
{
	struct tree_node *node = &tree->nodes[random_below(tree->node_count)];
	for (unsigned tries = 0; tries < 3 && !node->key && node->parent != &tree->root; tries++)
		node = &tree->nodes[random_below(tree->node_count)];
	return node;
}

static void change_number(msgpack_object *value)
{
	uint64_t number = value->via.u64;
	const uint64_t power = (uint64_t)1 << random_below(random_below(2) ? 13 : 64);
	const uint64_t choices[] = {number + 1,       number - 1,          2 * number, number / 2,
				    random_below(4),  random_below(20),    power,      power - 1,
				    random_below(70), -1 - random_below(3)};
	value->via.u64 = choices[random_below(COUNT_OF(choices))];
	value->type = value->via.i64 < 0 && random_below(8) ? MSGPACK_OBJECT_NEGATIVE_INTEGER
							    : MSGPACK_OBJECT_POSITIVE_INTEGER;
}

static void change_bytes(msgpack_object_bin *bytes, size_t more_bytes)
{
	uint8_t *copy = copy_of(bytes->ptr, bytes->size, more_bytes + 1);
	size_t size = LLVMFuzzerMutate(copy, bytes->size, max_u64(bytes->size + more_bytes, 1));
	*bytes = (msgpack_object_bin){more_bytes ? size : bytes->size, (const char *)copy};
}

static void list_insert(msgpack_object_array *list, msgpack_object item)
{
	size_t at = random_below(list->size + 1);
	list->ptr = copy_of(list->ptr, list->size * sizeof item, sizeof item);
	memmove(list->ptr + at + 1, list->ptr + at, (list->size++ - at) * sizeof item);
	list->ptr[at] = item;
}

static void remove_node(const struct tree_node *node)
{
	if (node->parent->type == MSGPACK_OBJECT_MAP) {
		msgpack_object_map *map = &node->parent->via.map;
		*CONTAINER_OF(node->value, msgpack_object_kv, val) = map->ptr[--map->size];
		return;
	}
	msgpack_object_array *list = &node->parent->via.array;
	memmove(node->value, node->value + 1,
		(list->ptr + --list->size - node->value) * sizeof *node->value);
}

static void change_node(const struct tree_node *node)
{
	msgpack_object *value = node->value;
	bool in_list = node->parent->type == MSGPACK_OBJECT_ARRAY;
	if (in_list && random_below(6) == 0)
		list_insert(&node->parent->via.array, *value);
	else if (value->type == MSGPACK_OBJECT_BOOLEAN)
		value->via.boolean = !value->via.boolean;
	else if (value->type == MSGPACK_OBJECT_POSITIVE_INTEGER ||
		 value->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
		change_number(value);
	else if (value->type == MSGPACK_OBJECT_BIN)
		change_bytes(&value->via.bin, 0);
	else if (value->type == MSGPACK_OBJECT_STR && random_below(3) == 0)
		change_bytes(&value->via.bin, 8);
	else
		remove_node(node);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	static struct tree tree;
	begin(seed);
	if (random_below(10) == 0 || !tree_read(&tree, data, size))
		return LLVMFuzzerMutate(data, size, max_size);
	if (random_below(30) == 0)
		tree.manner ^= 1 << random_below(4);
	else
		change_node(any_node(&tree));
	return tree_write(&tree, data, max_size);
}

static bool are_kin(const struct tree_node *a, const struct tree_node *b)
{
	if (a->parent->type != b->parent->type || !a->key != !b->key)
		return false;
	if (a->value->type == MSGPACK_OBJECT_MAP && b->value->type == MSGPACK_OBJECT_MAP)
		return true;
	return a->key ? msgpack_object_equal(*a->key, *b->key) : a->value->type == b->value->type;
}

/* Whether the two maps have a key in common, as operands do, or jobs. */
static bool are_alike(const msgpack_object *a, const msgpack_object *b)
{
	if (a->type != MSGPACK_OBJECT_MAP || b->type != MSGPACK_OBJECT_MAP)
		return false;
	for (uint32_t i = 0; i < a->via.map.size; i++)
		for (uint32_t j = 0; j < b->via.map.size; j++)
			if (msgpack_object_equal(a->via.map.ptr[i].key, b->via.map.ptr[j].key))
				return true;
	return false;
}

static void map_put(msgpack_object_map *map, msgpack_object key, msgpack_object value)
{
	uint32_t at = 0;
	while (at < map->size && !msgpack_object_equal(map->ptr[at].key, key))
		at++;
	map->ptr = copy_of(map->ptr, map->size * sizeof *map->ptr, sizeof *map->ptr);
	map->size += at == map->size;
	map->ptr[at] = (msgpack_object_kv){key, value};
}

/* Returns false if the gift does not suit that place. */
static bool graft(const struct tree_node *place, const struct tree_node *gift, bool as_entry)
{
	if (as_entry && are_alike(place->value, gift->parent))
		map_put(&place->value->via.map, *gift->key, *gift->value);
	else if (!as_entry && are_kin(place, gift))
		*place->value = *gift->value;
	else
		return false;
	return true;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other_data,
				 size_t other_size, uint8_t *out, size_t max_size, unsigned seed)
{
	static struct tree tree, donor;
	begin(seed);
	if (!tree_read(&tree, data, size) || !tree_read(&donor, other_data, other_size))
		return 0;
	const msgpack_object_array *messages = &donor.root.via.array;
	if (random_below(5) == 0) {
		list_insert(&tree.root.via.array, messages->ptr[random_below(messages->size)]);
		return tree_write(&tree, out, max_size);
	}
	bool as_entry = random_below(3) == 0;
	for (unsigned tries = 0; tries < 200; tries++)
		if (graft(&tree.nodes[random_below(tree.node_count)], any_node(&donor), as_entry))
			return tree_write(&tree, out, max_size);
	return 0;
}
