// phaseloop's firmware for the Arduino Uno: three lasers, a camera trigger and a Canon EF lens.
// Wiring and the protocol are in docs/hardware.md.
//
// The lasers are off at reset, after any fault, and 0.4 s after the host's last message. A fault
// stands until the host says HELLO.
#include <avr/wdt.h>

#include "lens.h"
#include "link.h"
#include "pins.h"

const uint8_t VERSION = 1;
enum Command : uint8_t { HELLO = 1, STATUS, RUN_ONCE, RUN_ON_SYNC, ARM_TRIGGER, LENS };

// Every reply starts with this.
struct __attribute__((packed)) Report {
  uint8_t version, fault, lasers;
  uint32_t pulses, pulseTicks;
  uint16_t syncs;
};

// Returns how many bytes of `answer` follow the report.
uint8_t obey(const Message &message, uint8_t *answer) {
  switch (message.command) {
    case HELLO: pins::stop(NO_FAULT); break;
    case STATUS: break;
    case RUN_ONCE:
    case RUN_ON_SYNC: pins::run(message.payload, message.length, message.command == RUN_ON_SYNC); break;
    case ARM_TRIGGER: pins::armed = true; break;
    case LENS:
      if (message.length <= lens::MOST_BYTES && lens::exchange(message.payload, answer, message.length))
        return message.length;
      pins::stop(LENS_STUCK);
      break;
    default: pins::stop(BAD_COMMAND);
  }
  return 0;
}

void setup() {
  MCUSR = 0;
  wdt_enable(WDTO_250MS);  // a hang resets the board, and the pull-downs then hold the lasers off
  pins::begin();
  lens::begin();
  Serial.begin(250000);
}

void loop() {
  wdt_reset();
  Message message;
  Reception reception = link::receive(message);
  if (reception == CORRUPT) pins::stop(GARBAGE);
  if (reception != WHOLE) return;
  pins::quietOverflows = 0;

  struct __attribute__((packed)) { Report report; uint8_t answer[lens::MOST_BYTES]; } reply;
  uint8_t extra = obey(message, reply.answer);
  ATOMIC_BLOCK(ATOMIC_FORCEON) {
    reply.report = {VERSION, pins::fault, pins::lasers(), pins::pulses, pins::pulseTicks, pins::syncs};
  }
  link::send(message.sequence, message.command, (const uint8_t *)&reply, sizeof(Report) + extra);
}
