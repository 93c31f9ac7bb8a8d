// Messages, the same both ways: START, length, sequence, command, payload, CRC-16 (low byte first).
// The CRC is XMODEM's, begun at 0xFFFF, over everything between START and itself.
#pragma once
#include <Arduino.h>
#include <util/crc16.h>

const uint8_t MOST_PAYLOAD = 48;

struct Message {
  uint8_t length, sequence, command, payload[MOST_PAYLOAD + 2];
};

enum Reception { INCOMPLETE, WHOLE, CORRUPT };

namespace link {

const uint8_t START = 0xA5, HEADER = 3;

uint16_t checksum(const Message &message) {
  uint16_t crc = 0xFFFF;
  for (uint8_t i = 0; i < HEADER + message.length; ++i) crc = _crc_xmodem_update(crc, ((const uint8_t *)&message)[i]);
  return crc;
}

// Takes at most one byte from the port.
Reception receive(Message &result) {
  static Message message;
  static int8_t received = -1;  // bytes since START
  int byte = Serial.read();
  if (byte < 0) return INCOMPLETE;
  if (received < 0 ? byte != START : received == 0 && byte > MOST_PAYLOAD) return received = -1, CORRUPT;
  if (received >= 0) ((uint8_t *)&message)[received] = byte;
  if (++received < HEADER || received < HEADER + message.length + 2) return INCOMPLETE;
  received = -1;
  result = message;
  uint16_t sent = message.payload[message.length] | message.payload[message.length + 1] << 8;
  return sent == checksum(message) ? WHOLE : CORRUPT;
}

void send(uint8_t sequence, uint8_t command, const uint8_t *payload, uint8_t length) {
  Message message = {length, sequence, command, {}};
  memcpy(message.payload, payload, length);
  uint16_t crc = checksum(message);
  memcpy(message.payload + length, &crc, 2);
  Serial.write(START);
  Serial.write((const uint8_t *)&message, HEADER + length + 2);
}

}  // namespace link
