// Bytes to and from a Canon EF lens: SPI mode 3 at about 60 kHz, most significant bit first.
// The clock is open-drain and driven by hand, because a busy lens holds it low.
//   D10 CLK    D11 DCL, to the lens    D12 DLC, from the lens
#pragma once
#include <Arduino.h>

namespace lens {

const uint8_t CLOCK = _BV(2), TO_LENS = _BV(3), FROM_LENS = _BV(4);
const uint8_t MOST_BYTES = 8;
const uint16_t PATIENCE = 10000;  // waits of 10 us, for a whole exchange

inline void clockLow() { PORTB &= ~CLOCK, DDRB |= CLOCK; }
inline void releaseClock() { DDRB &= ~CLOCK, PORTB |= CLOCK; }

void begin() {
  releaseClock();
  PORTB |= TO_LENS | FROM_LENS;
  DDRB |= TO_LENS;
}

uint8_t transfer(uint8_t byte) {
  for (uint8_t bit = 0; bit < 8; ++bit) {
    clockLow();
    if (byte & 0x80) PORTB |= TO_LENS;
    else PORTB &= ~TO_LENS;
    delayMicroseconds(8);
    releaseClock();
    delayMicroseconds(2);
    byte = byte << 1 | bool(PINB & FROM_LENS);
    delayMicroseconds(6);
  }
  return byte;
}

// False if the lens stays busy.
bool exchange(const uint8_t *out, uint8_t *in, uint8_t length) {
  uint16_t waited = 0;
  for (uint8_t i = 0; i < length; ++i) {
    delayMicroseconds(150);  // time for the lens to say that it is busy
    for (; !(PINB & CLOCK); delayMicroseconds(10))
      if (++waited > PATIENCE) return false;
    delayMicroseconds(50);
    in[i] = transfer(out[i]);
  }
  return true;
}

}  // namespace lens
