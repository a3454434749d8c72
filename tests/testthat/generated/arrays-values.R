# Random values, shapes and attributes.

chance <- function(probability) runif(1) < probability

# Evaluates only the choice that is drawn.
one_of <- function(..., weights = NULL) ...elt(sample.int(...length(), 1, prob = weights))

pick <- function(choices, count = 1) choices[sample.int(length(choices), count, replace = TRUE)]

flag <- function() chance(0.5)

# An argument that is left out.
absent <- structure(list(), class = "absent")

maybe <- function(value, probability = 0.5) if (chance(probability)) value else absent

with_some <- function(values, others, probability) {
  if (!chance(probability)) {
    return(values)
  }
  at <- runif(length(values)) < one_of(0.15, 0.4, 1, weights = c(5, 3, 1))
  replace(values, at, pick(others, sum(at)))
}

finite_doubles <- function(count) {
  one_of(round(rnorm(count, 0, 3), 2), round(runif(count), 2), pick(-2:4, count) / one_of(1, 2))
}

doubles <- function(count) {
  with_some(with_some(finite_doubles(count), c(NA, NaN), 0.25), c(Inf, -Inf, 0), 0.2)
}

integers <- function(count) {
  with_some(with_some(pick(-3:6, count), NA, 0.25), c(-1L, 1L) * .Machine$integer.max, 0.05)
}

logicals <- function(count) with_some(pick(c(TRUE, FALSE), count), NA, 0.25)

# The C library of Windows has its own rules for complex numbers that are not finite.
complexes <- function(count) {
  part <- if (.Platform$OS.type == "windows") finite_doubles else doubles
  z <- complex(real = part(count), imaginary = part(count))
  replace(z, Re(z) %in% NA | Im(z) %in% NA, NA)
}

reals <- function(count) {
  one_of(doubles(count), integers(count), logicals(count), weights = c(6, 2, 1))
}

numbers <- function(count) one_of(reals(count), complexes(count), weights = c(10, 1))

anything <- function(count) one_of(numbers(count), as.raw(pick(0:9, count)), weights = c(30, 1))

# Without long doubles, base R's own sums of these overflow.
vast <- function(count) {
  if (isTRUE(.Machine$longdouble.max.exp > 1024) && chance(0.15)) {
    with_some(pick(c(1.5, 1, 1, -1), count) * 2^1023, NA, 0.2)
  } else {
    anything(count)
  }
}

extent <- function() one_of(0, 1, pick(2:5), weights = c(1, 2, 12))

vector_length <- function() one_of(0, 1, pick(2:9), pick(10:70), weights = c(1, 1, 8, 1))

vector_of <- function(values = anything, count = vector_length()) {
  x <- values(count)
  if (chance(0.25)) names(x) <- labels_for(count)
  x
}

labels_for <- function(count) {
  if (chance(0.8)) sprintf("%s%d", pick(letters), seq_len(count)) else pick(c("a", "b", ""), count)
}

array_of <- function(values = anything, extents = replicate(pick(1:3), extent())) {
  x <- array(values(prod(extents)), extents)
  if (chance(0.35)) {
    labels <- lapply(extents, function(count) if (chance(0.75)) labels_for(count))
    dimnames(x) <- setNames(labels, if (chance(0.3)) LETTERS[seq_along(extents)])
  }
  x
}

matrix_of <- function(values = anything, rows = extent(), columns = extent()) {
  array_of(values, c(rows, columns))
}

any_shape <- function(values = anything) {
  one_of(vector_of(values), matrix_of(values), array_of(values), weights = c(5, 3, 2))
}

mostly <- function(usual, other = any_shape()) if (chance(0.88)) usual else other

# An operand that usually fits beside x.
beside <- function(x, values = anything) {
  one_of(
    if (is.null(dim(x))) vector_of(values, length(x)) else array_of(values, dim(x)),
    vector_of(values, 1), vector_of(values, NROW(x)), any_shape(values),
    weights = c(5, 3, 1, 1)
  )
}

# Decompositions of matrices near a lower rank depend on rounding, so these are far from one.
generic_numbers <- function(count) round(rnorm(count, 0, 3), 3)

square <- function(order = extent()) {
  values <- if (chance(0.8)) generic_numbers else function(count) pick(-3:3, count)
  matrix_of(values, order, order) + diag(20L, order)
}

positive_definite <- function(order = extent()) {
  x <- square(order)
  x + t(x)
}

tall <- function() matrix_of(generic_numbers, pick(5:8), pick(1:4))

full_rank <- function() {
  one_of(
    tall(), t(tall()), square(), any_shape(generic_numbers), replace(tall(), 2, one_of(NA, Inf)),
    weights = c(5, 2, 2, 2, 1)
  )
}

rows_for <- function(count, values = generic_numbers) {
  mostly(one_of(vector_of(values, count), matrix_of(values, count)), any_shape(values))
}

groups <- function(count) {
  codes <- with_some(pick(1:3, count), NA, 0.2)
  one_of(
    codes, codes / 2, codes > 1, letters[codes], factor(codes, c(3, 1, 2, 4)),
    factor(codes, exclude = NULL), as.Date("2020-01-01") + codes, 1e15 + codes,
    weights = c(4, 3, 1, 1, 2, 1, 1, 1)
  )
}

index_into <- function(count, labels = NULL) {
  some <- pick(seq_len(count + chance(0.1)), if (count > 0) pick(0:4) else 0)
  one_of(
    with_some(some, c(NA, 0L), 0.2), some + one_of(0, 0.5), -some, logicals(count),
    logicals(pick(0:2)), seq_len(count)[-1], if (is.null(labels)) some else labels[some],
    factor(some)
  )
}

# A class whose methods change what its numbers mean: they are tenths.
tenths <- function(x) structure(x, class = "tenths")
local({
  value <- function(x) if (inherits(x, "tenths")) unclass(x) / 10 else x
  methods <- list(
    Ops = function(e1, e2) {
      if (missing(e2)) get(.Generic)(value(e1)) else get(.Generic)(value(e1), value(e2))
    },
    Math = function(x, ...) get(.Generic)(value(x), ...),
    mean = function(x, ...) mean(value(x), ...),
    as.double = function(x, ...) as.double(value(x)),
    `[` = function(x, ...) tenths(unclass(x)[...])
  )
  for (generic in names(methods)) registerS3method(generic, "tenths", methods[[generic]])
})

# Code that gives `x` a class or another attribute, or NULL.
dressing_for <- function(x) {
  is_series <- length(x) > 0 && length(dim(x)) %in% c(0, 2)
  size <- match(length(x), choose(2:12, 2)) + 1L
  one_of(
    if (is_series) bquote(ts(x, start = .(pick(1:2)), frequency = .(pick(c(1, 4))))),
    if (length(x) > 0) quote(as.table(x)),
    if (is.null(dim(x)) && !is.na(size)) {
      bquote(structure(x, Size = .(size), Diag = FALSE, Upper = FALSE, class = "dist"))
    },
    quote(structure(x, class = "Date")),
    quote(structure(x, units = "mins", class = "difftime")),
    if (is.null(dim(x)) && is.numeric(x)) quote(factor(x)),
    quote(tenths(x)),
    if (is_series && has_zoo) bquote(zoo::zoo(x, .(pick(0:1)) + seq_len(.(NROW(x))))),
    quote(structure(x, note = "kept")),
    weights = c(3, 2, 6, 1, 1, 1, 2, 1, 3)
  )
}

has_zoo <- requireNamespace("zoo", quietly = TRUE)
