#pragma once

int units(void) {
  return 2;
}
