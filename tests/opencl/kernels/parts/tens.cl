#include "../units.cl"

#define TENS (20 * units())
