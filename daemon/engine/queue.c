/* Queues in which users take turns, and within each user the connections do. */
#include "daemon/engine/queue.h"

#define TURN_OWNER(type, turn, kind) ((type *)((char *)((turn) - (kind)) - offsetof(type, turns)))

void queue_init(struct queue *queue, enum queue_kind kind)
{
	queue->kind = kind;
	list_init(&queue->users);
	list_init(&queue->passed_over);
}

void turns_init(struct turn turns[QUEUE_COUNT])
{
	for (enum queue_kind kind = 0; kind < QUEUE_COUNT; kind++) {
		list_init(&turns[kind].link);
		list_init(&turns[kind].members);
	}
}

void sender_init(struct sender *sender, struct user_quota *user)
{
	*sender = (struct sender){.user = user};
	turns_init(sender->turns);
}

void queue_add(struct queue *queue, struct work *work)
{
	struct turn *sender = &work->sender->turns[queue->kind],
		    *user = &work->sender->user->turns[queue->kind];
	if (list_empty(&user->members))
		list_append(&queue->users, &user->link);
	if (list_empty(&sender->members))
		list_append(&user->members, &sender->link);
	list_append(&sender->members, &work->link);
}

/* Jobs differ in length a thousandfold, so a user with none running goes before one who has. */
static struct turn *user_next(const struct queue *queue)
{
	if (queue->kind == QUEUE_BULK || queue->kind == QUEUE_PARKED) {
		LIST_FOR_EACH(struct turn, turn, &queue->users, link) {
			if (!TURN_OWNER(struct user_quota, turn, queue->kind)->running_bulk)
				return turn;
		}
	}
	return LIST_FIRST(struct turn, &queue->users, link);
}

const struct user_quota *queue_next_user(const struct queue *queue)
{
	return TURN_OWNER(struct user_quota, user_next(queue), queue->kind);
}

static bool holds_others(const struct list *list, const struct list *link)
{
	return !list_empty(list) && (list->next != link || list->prev != link);
}

bool queue_has_others(const struct queue *queue, const struct sender *sender)
{
	const struct turn *user = &sender->user->turns[queue->kind];
	return holds_others(&queue->users, &user->link) ||
	       holds_others(&user->members, &sender->turns[queue->kind].link);
}

static void turn_end(struct list *queue, struct turn *turn)
{
	list_remove(&turn->link);
	if (!list_empty(&turn->members))
		list_append(queue, &turn->link);
}

struct work *queue_take(struct queue *queue)
{
	struct turn *user = user_next(queue);
	if (!user)
		return NULL;
	struct turn *sender = CONTAINER_OF(user->members.next, struct turn, link);
	struct work *work = CONTAINER_OF(sender->members.next, struct work, link);
	list_remove(&work->link);
	turn_end(&user->members, sender);
	turn_end(&queue->users, user);
	return work;
}

static void move_to_front(struct list *list, struct list *link)
{
	list_remove(link);
	list_append(list->next, link);
}

void queue_put_back(struct queue *queue, struct work *work)
{
	struct turn *sender = &work->sender->turns[queue->kind],
		    *user = &work->sender->user->turns[queue->kind];
	move_to_front(&sender->members, &work->link);
	move_to_front(&user->members, &sender->link);
	move_to_front(&queue->users, &user->link);
}

void queue_pass_over(struct queue *queue, struct user_quota *user)
{
	struct list *link = &user->turns[queue->kind].link;
	list_remove(link);
	list_append(&queue->passed_over, link);
}

void queue_reopen(struct queue *queue)
{
	list_splice(queue->users.next, &queue->passed_over);
}

static void sender_take_aborted(struct turn *sender, struct list *ret_list)
{
	LIST_FOR_EACH(struct work, work, &sender->members, link) {
		if (work->abort_code) {
			list_remove(&work->link);
			list_append(ret_list, &work->link);
		}
	}
	if (list_empty(&sender->members))
		list_remove(&sender->link);
}

void queue_take_aborted(struct queue *queue, uint64_t last_seen, struct list *ret_list)
{
	LIST_FOR_EACH(struct turn, user, &queue->users, link) {
		LIST_FOR_EACH(struct turn, sender, &user->members, link) {
			if (TURN_OWNER(struct sender, sender, queue->kind)->last_abort > last_seen)
				sender_take_aborted(sender, ret_list);
		}
		if (list_empty(&user->members))
			list_remove(&user->link);
	}
}
