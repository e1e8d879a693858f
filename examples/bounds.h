/* A rectangle, shared by the demo and its operator. */
#ifndef BOUNDS_H
#define BOUNDS_H

typedef struct {
  float left, bottom, right, top;
} Bounds;

#endif
