// Cells as floats. Everyday numbers are read sixteen digits at once, and sb_read_number reads the rest.
#include "sheet/lanes.h"

#include <sabir/dataset.h>
#include <sabir/sheet.h>

#include <float.h>
#include <math.h>

enum { BATCH = 128, MOST_WHOLE_DIGITS = 9, LEAST_POWER = -30 };
_Static_assert(SB_CELL_SLACK >= 2 * LANES, "a cell is read two vectors at a time");

#define INLINE __attribute__((always_inline)) static inline

INLINE bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

INLINE uint64_t digits_in(const char *text) {
    return bits_of((lanes_at(text) >= '0') & (lanes_at(text) <= '9'));
}

// Ones in the first `count` lanes, for a count of up to 32.
INLINE lanes first_lanes(unsigned count) {
    static const uint64_t ones[6] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    return lanes_at((const char *)ones + 2 * LANES - count);
}

// Numbers on their way: digits times a scale. The steps are separate loops, as each is a long chain of
// instructions that wait for one another, and the last is then vectorised.
typedef struct {
    int count;
    int cells[BATCH], is_negative[BATCH];
    unsigned wholes[BATCH], ends[BATCH]; // where the first run of digits ends, and the second
    union {
        lanes all[BATCH];
        uint32_t fours[4 * BATCH];
    } digits;
    double scales[BATCH]; // NAN for what is not an everyday number
    int has_more[BATCH];  // 1 if there are digits after these
    float floats[BATCH];
    int is_sure[BATCH];
} batch;

// Adds an exponent such as e-05, if that is all of the text.
INLINE bool add_exponent(const char *text, int *power) {
    if ((*text | ' ') != 'e' || (text[1] != '-' && text[1] != '+') || !is_digit(text[2]) ||
        !is_digit(text[3]))
        return false;
    *power += (text[1] == '-' ? -1 : 1) * (10 * (text[2] - '0') + text[3] - '0');
    return !text[4] && *power >= LEAST_POWER && *power <= 0;
}

INLINE void find_digits(batch *b, int i, const char *cell, char mark) {
    const char *text = cell + (b->is_negative[i] = *cell == '-');
    const uint64_t others = ~(digits_in(text) | digits_in(text + LANES) << LANES);
    b->wholes[i] = __builtin_ctzll(others);
    b->ends[i] = __builtin_ctzll(others & (others - (text[b->wholes[i]] == mark)));
}

INLINE void take_digits(batch *b, int i, const char *cell) {
    static const double scales[1 - LEAST_POWER] = {1,     1e-1,  1e-2,  1e-3,  1e-4,  1e-5,  1e-6,  1e-7,
                                                   1e-8,  1e-9,  1e-10, 1e-11, 1e-12, 1e-13, 1e-14, 1e-15,
                                                   1e-16, 1e-17, 1e-18, 1e-19, 1e-20, 1e-21, 1e-22, 1e-23,
                                                   1e-24, 1e-25, 1e-26, 1e-27, 1e-28, 1e-29, 1e-30};
    const char *text = cell + b->is_negative[i];
    const unsigned whole = b->wholes[i], end = b->ends[i], count = end - (end > whole);
    int power = (int)whole - LANES;
    const bool is_plain = whole - 1 < MOST_WHOLE_DIGITS && (!text[end] || add_exponent(text + end, &power));
    const lanes unmarked = (lanes_at(text) & first_lanes(whole)) | (lanes_at(text + 1) & ~first_lanes(whole));
    b->digits.all[i] = unmarked & first_lanes(count) & 0x0F;
    b->scales[i] = is_plain ? scales[-power] : NAN;
    b->has_more[i] = count > LANES;
}

// Bounds each number from both sides, with room for the roundings on the way.
INLINE void round_numbers(batch *b) {
    int fours[4 * BATCH];
    for (int i = 0; i < 4 * b->count; i++) {
        const uint32_t twos = (b->digits.fours[i] * 10 + (b->digits.fours[i] >> 8)) & 0x00FF00FF;
        fours[i] = (int)(twos * (1 + (100 << 16)) >> 16);
    }
    for (size_t i = 0; i < (size_t)b->count; i++) {
        const double digits =
            (fours[4 * i] * 10000 + fours[4 * i + 1]) * 1e8 + (fours[4 * i + 2] * 10000 + fours[4 * i + 3]);
        const float low = (float)(digits * b->scales[i] * (1 - 8 * DBL_EPSILON)),
                    high = (float)((digits + b->has_more[i]) * b->scales[i] * (1 + 8 * DBL_EPSILON));
        b->floats[i] = low * (float)(1 - 2 * b->is_negative[i]);
        b->is_sure[i] = (low == high) & ((low != 0) | !b->is_negative[i]); // -0 is 0, unless it is long
    }
}

// Without a branch on which of the two it is, as attributes mix them.
INLINE bool read_one_or_two_digits(const char *cell, float *out) {
    const unsigned first = (uint8_t)cell[0] - '0', second = (uint8_t)cell[1] - '0', has_two = second < 10;
    *out = (float)(int)(first + (-has_two & (9 * first + second)));
    return (first < 10) & !cell[1 + has_two];
}

static float read_any_number(const char *cell, char mark, sb_decimal_marks *seen) {
    const double number = sb_read_number(cell, mark);
    seen->point |= !isnan(number) && strchr(cell, '.');
    seen->comma |= !isnan(number) && strchr(cell, ',');
    return fabs(number) > FLT_MAX ? INFINITY : (float)number;
}

SB_VECTORISED static void read_batch(const char *const *cells, int count, char mark, float *out,
                                     sb_decimal_marks *seen) {
    batch b;
    b.count = 0;
    for (int i = 0; i < count; i++) {
        if ((uint8_t)*cells[i] > '9') {
            out[i] = NAN;
        } else if (cells[i][1] * cells[i][2] != 0 || !read_one_or_two_digits(cells[i], &out[i])) {
            find_digits(&b, b.count, cells[i], mark);
            b.cells[b.count++] = i;
        }
    }
    for (int i = 0; i < b.count; i++)
        take_digits(&b, i, cells[b.cells[i]]);
    round_numbers(&b);
    bool has_mark = false;
    for (int i = 0; i < b.count; i++) {
        out[b.cells[i]] = b.is_sure[i] ? b.floats[i] : read_any_number(cells[b.cells[i]], mark, seen);
        has_mark |= b.is_sure[i] & (b.ends[i] > b.wholes[i]);
    }
    *(mark == ',' ? &seen->comma : &seen->point) |= has_mark;
}

void sb_read_floats(const sb_sheet *sheet, size_t first, size_t count, float *out, sb_decimal_marks *seen) {
    const char mark = sheet->delimiter == ';' ? ',' : '.';
    for (size_t done = 0; done < count; done += BATCH)
        read_batch(sheet->cells + first + done, (int)SB_MIN(count - done, BATCH), mark, out + done, seen);
}
