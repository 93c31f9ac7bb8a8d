// The timed outputs. A program is a list of steps, each a time and the state of four pins.
// Timer 1's interrupts play it, so serial traffic and the lens cannot delay an edge.
//   D2 SLM sync in    D4, D5, D6 red, green and blue laser    D7 camera trigger
#pragma once
#include <Arduino.h>
#include <util/atomic.h>

enum Fault : uint8_t { NO_FAULT, WAS_RESET, SILENCE, GARBAGE, BAD_COMMAND, LENS_STUCK };

namespace pins {

const uint8_t LASERS = 0x70, TRIGGER = 0x80, OUTPUTS = LASERS | TRIGGER, SHIFT = 4;
const uint8_t MOST_STEPS = 9;
// A tick is 0.5 us. The interrupt comes this early and waits out the rest, which hides its latency.
const uint8_t LEAD_TICKS = 50;
const uint8_t QUIET_LIMIT = 12;  // timer overflows of 32.8 ms: 0.36 to 0.39 s

struct __attribute__((packed)) Step {
  uint32_t ticks;  // from the program's start
  uint8_t state;
};

Step steps[MOST_STEPS];
uint8_t count, next, atEdge;
uint32_t origin;
bool onSync, mayTrigger;
volatile bool armed;  // whether the next run on a sync edge includes its trigger pulse
volatile uint8_t fault = WAS_RESET, quietOverflows;
volatile uint16_t overflows, syncs;
volatile uint32_t pulses, pulseTicks;

inline uint8_t lasers() { return (PORTD & LASERS) >> SHIFT; }

// With interrupts off.
inline uint32_t now() {
  uint16_t low = TCNT1, high = overflows;
  if ((TIFR1 & _BV(TOV1)) && low < 0x8000) ++high;
  return (uint32_t)high << 16 | low;
}

inline __attribute__((always_inline)) void put(uint8_t state, uint32_t when) {
  uint8_t before = PORTD;
  PORTD = (before & ~OUTPUTS) | state;
  if (state & ~before & TRIGGER) ++pulses, pulseTicks = when;
}

// Does each step that is due, then sets the alarm for the next. With interrupts off.
inline __attribute__((always_inline)) void play() {
  for (; next < count; ++next) {
    uint32_t due = origin + steps[next].ticks;
    uint8_t state = steps[next].state & (mayTrigger ? OUTPUTS : LASERS);
    if ((int32_t)(due - now()) > LEAD_TICKS + 20) {
      OCR1A = due - LEAD_TICKS;  // for a far step it rings early, and is set again
      return;
    }
    while ((int16_t)((uint16_t)due - TCNT1) > 0) {}
    put(state, due);
  }
}

// Everything off. The first fault is the one that is kept.
void stop(Fault why) {
  ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
    PORTD &= ~OUTPUTS;
    count = 0, onSync = armed = false;
    if (why == NO_FAULT || fault == NO_FAULT) fault = why;
  }
}

// Times never go back, and at most one laser is on. A repeating program ends dark, so that a lost
// sync line leaves nothing lit.
bool isSafe(const Step *program, uint8_t length, bool repeats) {
  for (uint8_t i = 0; i < length; ++i) {
    uint8_t lit = (program[i].state << SHIFT) & LASERS;
    if (program[i].state >> SHIFT || (lit & (lit - 1)) || program[i].ticks >> 30) return false;
    if (i && program[i].ticks < program[i - 1].ticks) return false;
  }
  return !repeats || !program[length - 1].state;
}

// The payload is whether the sync's falling edge counts, then the steps.
void run(const uint8_t *payload, uint8_t bytes, bool repeats) {
  const Step *program = (const Step *)(payload + 1);
  uint8_t length = bytes / sizeof(Step);
  if (bytes % sizeof(Step) != 1 || !length || length > MOST_STEPS || !isSafe(program, length, repeats))
    return stop(BAD_COMMAND);
  ATOMIC_BLOCK(ATOMIC_FORCEON) { count = 0, onSync = false; }
  for (uint8_t i = 0; i < length; ++i) steps[i] = {program[i].ticks, uint8_t(program[i].state << SHIFT)};
  atEdge = steps[0].ticks ? 0 : steps[0].state;
  ATOMIC_BLOCK(ATOMIC_FORCEON) {
    if (fault) return;
    count = length, onSync = repeats, mayTrigger = !repeats, armed = false;
    next = repeats ? count : 0;
    if (repeats) {
      PORTD &= ~OUTPUTS;
      EICRA = payload[0] ? _BV(ISC01) : _BV(ISC01) | _BV(ISC00);
      EIFR = _BV(INTF0);  // changing the edge can look like one
    }
    origin = now() + LEAD_TICKS;
    play();
  }
}

void begin() {
  PORTD &= ~OUTPUTS;
  DDRD |= OUTPUTS;
  TIMSK0 = 0;  // millis() is not used, and its interrupt would add jitter
  TCCR1A = 0, TCCR1B = _BV(CS11), TIMSK1 = _BV(OCIE1A) | _BV(TOIE1);
  EICRA = _BV(ISC01) | _BV(ISC00), EIMSK = _BV(INT0);
}

}  // namespace pins

ISR(TIMER1_COMPA_vect) { pins::play(); }

ISR(TIMER1_OVF_vect) {
  using namespace pins;
  ++overflows;
  if (quietOverflows < QUIET_LIMIT) ++quietOverflows;
  if (quietOverflows == QUIET_LIMIT && (onSync || next < count || lasers())) stop(SILENCE);
}

ISR(INT0_vect) {
  using namespace pins;
  const uint8_t ENTRY_TICKS = 6;  // from the edge to here
  uint32_t edge = now() - ENTRY_TICKS;
  if (onSync) {
    // A step at the edge itself cannot wait for play(). Without one, a run cut short goes dark.
    put(atEdge & (armed ? OUTPUTS : LASERS), edge);
    origin = edge, next = atEdge ? 1 : 0, mayTrigger = armed, armed = false;
    play();
  }
  ++syncs;
}
