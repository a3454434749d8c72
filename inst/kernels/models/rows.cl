// The family and the data that every likelihood kernel takes. `number` is double or float.
// DISTRIBUTION and LINK are constants for the common families, and the parameters for the others. A
// vector that is absent is any other buffer, and is never read.

#define FAMILY_PARAMETERS \
  int distribution, int link, number power, number theta, number variance_power, number typical
#define DECLARE_FAMILY                                   \
  Family family;                                         \
  family.distribution = (enum Distribution)DISTRIBUTION; \
  family.link = (enum LinkName)LINK;                     \
  family.power = power;                                  \
  family.theta = theta;                                  \
  family.variance_power = variance_power;                \
  family.typical = typical;

#define DATA_PARAMETERS                                                                     \
  FAMILY_PARAMETERS, __global const number *restrict x, i64 x_offset, i64 stride, i64 rows, \
      int columns, int intercept, __global const number *restrict y, i64 first_y,           \
      __global const number *restrict weights, i64 first_weight,                            \
      __global const number *restrict offsets, i64 first_offset, int has_weights, int has_offsets

#define RESPONSE(row) y[first_y + (row)]
#define WEIGHT(row) (has_weights ? weights[first_weight + (row)] : K(1))
#define OFFSET(row) (has_offsets ? offsets[first_offset + (row)] : K(0))

// What families.cl and remainders.cl need.
typedef number real;
#define K(constant) ((real)(constant))
#define ALL(condition) (condition)
#define ANY(condition) (condition)
#define EXP_OF_MODERATE exp
#define LOG1P_OF_FRACTION log1p
