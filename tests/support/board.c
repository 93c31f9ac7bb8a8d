// An Uno in simavr, in real time, with its serial port on a pty, a sync line and a Canon EF lens.
//
//   board FIRMWARE.elf SYNC_PERIOD_US LENS_REPLY_LAG
//
// It prints the pty's name, then a line for each event: microseconds, name, value. It obeys letters
// on standard input: u unplugs the port, g and G send garbage to the board and to the host, r resets
// the board, s stops the sync line, b leaves the lens busy for ever, and j jams its motor.
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "avr_ioport.h"
#include "avr_uart.h"
#include "sim_avr.h"
#include "sim_elf.h"

static avr_t *avr;
static int port, may_send = 1, sync_period, sync_level;

static double micros(void) { return avr->cycle / 16.0; }
static void note(const char *name, int value) { printf("%.1f %s %d\n", micros(), name, value); }
static avr_irq_t *pin(char letter, int bit) { return avr_io_getirq(avr, AVR_IOCTL_IOPORT_GETIRQ(letter), bit); }
static avr_irq_t *uart(int line) { return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), line); }

static void on_output(avr_irq_t *irq, uint32_t level, void *name) { if (level != irq->value) note(name, level); }
static void on_byte(avr_irq_t *irq, uint32_t value, void *_) { uint8_t byte = value; (void)!write(port, &byte, 1); }
static void on_flow(avr_irq_t *irq, uint32_t value, void *on) { may_send = on != NULL; }

static avr_cycle_count_t toggle_sync(avr_t *_, avr_cycle_count_t when, void *__) {
  if (!sync_period) return 0;
  note("sync", sync_level ^= 1);
  avr_raise_irq(pin('D', 2), sync_level);
  return when + 8 * sync_period;
}

// The lens. `place` is steps from the infinity stop; it reports them negated, from an odd zero.
static struct {
  int place, goal, awake, busy, stuck, jammed, clock_low, bits, lag, wanted, queued;
  uint8_t in, out, argument[2], queue[4];
  double byte_began;
} lens = {.place = 333, .goal = 333};

static void drive_clock(void) {  // open drain, pulled up
  avr_ioport_external_t level = {.name = 'B', .mask = 0x14, .value = (lens.busy ? 0 : 4) | (lens.out >> 7) << 4};
  avr_ioctl(avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('B'), &level);
  if (!lens.clock_low) avr_raise_irq(pin('B', 2), !lens.busy);
  avr_raise_irq(pin('B', 4), lens.out >> 7);
}

static avr_cycle_count_t turn_motor(avr_t *_, avr_cycle_count_t when, void *__) {
  if (lens.place != lens.goal && !lens.jammed) {
    lens.place += lens.goal > lens.place ? 1 : -1;
    if (lens.place == lens.goal) note("lens", lens.place);
  }
  return when + 16 * 400;
}

static void queue(uint8_t byte) { lens.queue[lens.queued++] = byte; }

static void lens_byte(uint8_t byte) {
  if (lens.wanted) {
    lens.argument[2 - lens.wanted--] = byte;
    int goal = lens.place - (int16_t)(lens.argument[0] << 8 | lens.argument[1]);
    if (!lens.wanted) lens.goal = goal < 0 ? 0 : goal > 1000 ? 1000 : goal;
  } else if (byte == 0x0A) {
    lens.queued = 0, lens.awake = 1;
    queue(lens.place == lens.goal || lens.jammed ? 0xAA : 0xFF);
  } else if (lens.awake && byte == 0xC0) {
    uint16_t count = 0x0040 - lens.place;
    if (lens.lag) queue(0);
    queue(count >> 8), queue(count);
  } else if (lens.awake && (byte == 0x05 || byte == 0x44)) {
    if (byte == 0x05) lens.goal = 0;
    else lens.wanted = 2;
    queue(byte);
  }
}

static avr_cycle_count_t end_busy(avr_t *_, avr_cycle_count_t when, void *__) {
  lens.busy = lens.stuck;
  drive_clock();
  return 0;
}

static avr_cycle_count_t begin_busy(avr_t *_, avr_cycle_count_t when, void *__) {
  lens.busy = 1;
  drive_clock();
  avr_cycle_timer_register_usec(avr, 60 + rand() % 500, end_busy, NULL);
  return 0;
}

static void on_direction(avr_irq_t *irq, uint32_t outputs, void *_) {
  int low = outputs >> 2 & 1;
  if (low == lens.clock_low) return;
  lens.clock_low = low;
  if (low) {  // mode 3: both sides change their line on the falling edge
    if (lens.busy) note("lens_error", 1);
    if (lens.bits) lens.out <<= 1;
    else {
      lens.byte_began = micros();
      lens.out = lens.queued ? lens.queue[0] : 0;
      if (lens.queued) memmove(lens.queue, lens.queue + 1, --lens.queued);
    }
  } else {
    lens.in = lens.in << 1 | (pin('B', 3)->value & 1);
    if (++lens.bits == 8) {
      double took = micros() - lens.byte_began;
      if (took > 700 || took < 60) note("lens_error", took);
      lens.bits = 0;
      lens_byte(lens.in);
      avr_cycle_timer_register_usec(avr, 15, begin_busy, NULL);
    }
  }
  drive_clock();
}

static void start_timers(void) {
  avr_cycle_timer_register_usec(avr, 1000, toggle_sync, NULL);
  avr_cycle_timer_register_usec(avr, 1000, turn_motor, NULL);
  drive_clock();
}

static void obey(char letter) {
  note("told", letter);
  if (letter == 'u') close(port), port = -1;
  if (letter == 'g') avr_raise_irq(uart(UART_IRQ_INPUT), 0x5A);
  if (letter == 'G') (void)!write(port, "\xA5\x03garbage", 9);
  if (letter == 's') sync_period = 0;
  if (letter == 'b') lens.stuck = 1;
  if (letter == 'j') lens.jammed = 1;
  if (letter == 'r') {
    avr_cycle_count_t cycle = avr->cycle;
    avr_reset(avr);
    avr->cycle = cycle, may_send = 1;
    start_timers();
  }
}

static double wall_micros(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

int main(int count, char **argument) {
  port = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  grantpt(port), unlockpt(port);
  struct termios raw;
  int other_end = open(ptsname(port), O_RDWR | O_NOCTTY);  // kept open, so the pty outlives each host
  tcgetattr(other_end, &raw), cfmakeraw(&raw), tcsetattr(other_end, TCSANOW, &raw);
  setvbuf(stdout, NULL, _IOLBF, 0);
  puts(ptsname(port));
  fcntl(0, F_SETFL, O_NONBLOCK);

  elf_firmware_t firmware = {0};
  elf_read_firmware(argument[1], &firmware);
  firmware.frequency = 16000000, sync_period = atoi(argument[2]), lens.lag = atoi(argument[3]);
  avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr), avr_load_firmware(avr, &firmware);
  uint32_t flags = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
  avr_irq_register_notify(uart(UART_IRQ_OUTPUT), on_byte, NULL);
  avr_irq_register_notify(uart(UART_IRQ_OUT_XON), on_flow, "on");
  avr_irq_register_notify(uart(UART_IRQ_OUT_XOFF), on_flow, NULL);
  char *names[] = {"red", "green", "blue", "trigger"};
  for (int i = 0; i < 4; ++i) avr_irq_register_notify(pin('D', 4 + i), on_output, names[i]);
  avr_irq_register_notify(pin('B', IOPORT_IRQ_DIRECTION_ALL), on_direction, NULL);
  start_timers();

  for (double began = wall_micros();;) {
    for (avr_cycle_count_t end = avr->cycle + 16 * 200; avr->cycle < end;)
      if (avr_run(avr) == cpu_Crashed) return 1;
    uint8_t byte;
    while (may_send && read(port, &byte, 1) == 1) note("received", byte), avr_raise_irq(uart(UART_IRQ_INPUT), byte);
    ssize_t got = read(0, &byte, 1);
    if (got == 0) return 0;
    if (got == 1) obey(byte);
    // Time lost to a busy machine is not made up: a rush would look like the host's silence.
    double ahead = micros() - (wall_micros() - began);
    if (ahead > 0) usleep(ahead);
    else if (ahead < -1000) began -= ahead + 1000;
  }
}
