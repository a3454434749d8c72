// Computes any expression of the operations in OPERATIONS, which are switches on the action. Its
// code comes as arguments, so that nothing is uploaded; src/backend/gpu/array/interpreter.cpp
// assembles it. A register holds the bits of a value for each of a work-item's EACH elements.
//
// An instruction is one word: 16 bits of action, and a byte each for the target register, a detail
// and four operands. An operand beyond the registers is a word of the code. The detail says whether
// an operation's warning is due, or else has the input and the width of a value, in four bits each.

#define BYTE(k) ((int)(instruction >> 8 * (k)) & 0xFF)
#define REGISTER(number, e) (WORDS + ((number)*EACH + (e)) * GROUP + me)
#define OPERAND(k, e) \
  memory[BYTE(4 + k) < REGISTERS ? REGISTER(BYTE(4 + k), e) : BYTE(4 + k) - REGISTERS]
// Elements beyond the end repeat the first one.
#define INDEX(e) (start + (e)*GROUP < end ? start + (e)*GROUP : start)

HELPER i64 read_value(__global const uchar* from, int width, i64 at) {
  if (width == 8) return ((__global const i64*)from)[at];
  return width == 4 ? ((__global const int*)from)[at] : from[at];
}

__kernel void GROUP_SIZE(GROUP) interpret(__global uchar* result, i64 offset, i64 first, i64 end,
                                          __global int* raised CODE_PARAMETERS) {
  __local i64 memory[WORDS + REGISTERS * EACH * GROUP];
  const int me = get_local_id(0);
  for (int k = me; k < WORDS; k += GROUP) memory[k] = CHOOSE_WORD(k);
  barrier(CLK_LOCAL_MEM_FENCE);
  const i64 start = first + (i64)get_group_id(0) * (GROUP * EACH) + me;

  for (int at = 0; start < end; ++at) {
    const i64 instruction = memory[at];
    const int action = (int)instruction & 0xFFFF, target = BYTE(2), detail = BYTE(3);
    const int width = detail & 15;
    if (action == STORE) {
      for (int e = 0; e < EACH && start + e * GROUP < end; ++e) {
        const i64 place = offset + start + e * GROUP, value = OPERAND(0, e);
        if (width == 8) ((__global i64*)result)[place] = value;
        if (width == 4) ((__global int*)result)[place] = (int)value;
        if (width == 1) result[place] = (uchar)value;
      }
      break;
    }
    if (action == LOAD || action == GATHER) {
      __global const uchar* input = CHOOSE_INPUT(detail / 16);
      i64 values[EACH];
      UNROLLED for (int e = 0; e < EACH; ++e) {
        const i64 place = action == LOAD ? INDEX(e) - OPERAND(0, e) : OPERAND(0, e);
        const bool is_inside = action == LOAD || (place >= 0 && place < OPERAND(1, e));
        values[e] = is_inside ? read_value(input, width, place) : OPERAND(2, e);
      }
      UNROLLED for (int e = 0; e < EACH; ++e) memory[REGISTER(target, e)] = values[e];
      continue;
    }
    if (action == COUNT) {
      const i64 each = OPERAND(0, 0), cycle = OPERAND(1, 0);
      _Pragma("unroll 1") for (int e = 0; e < EACH; ++e) {
        const i64 step = each > 1 ? INDEX(e) / each : INDEX(e);
        memory[REGISTER(target, e)] = cycle > 0 ? step % cycle : step;
      }
      continue;
    }
    _Pragma("unroll 1") for (int e = 0; e < EACH; ++e) {
      const i64 bits0 = OPERAND(0, e), bits1 = OPERAND(1, e);
      i64 value = 0;
      OPERATIONS
      memory[REGISTER(target, e)] = value;
    }
  }
}
