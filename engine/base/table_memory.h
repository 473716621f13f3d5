/* Memory for tables that are written all over. Only the loop's thread may use this. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, and never NULL. A large table is faulted in at once, which is quicker, and goes straight
 * back to the system, where malloc would leave a hole. */
void *allocate_table(size_t size) __attribute__((malloc, returns_nonnull));
void free_table(void *memory, size_t size);

/* A child that is forked while this is on has no large tables, and must not read any. In return the
 * parent need not copy their pages, of which one transaction can write to thousands. */
void keep_tables_from_children(bool on);
