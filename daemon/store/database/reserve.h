/* A file that holds disk space for starting and deleting, which both need to write, after another
 * program has filled the disk. Private to the store. */
#pragma once

/* Allocates the file in `directory`, unless it exists or the disk is nearly full. */
void reserve_acquire(const char *directory);

/* Frees the space. Returns false if there was no reserve. */
bool reserve_release(const char *directory);
