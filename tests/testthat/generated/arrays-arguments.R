# How to draw the arguments of each function. A recipe is code for each argument in turn, which
# sees those before it. An argument whose name starts with a dot is never named in the call.

recipes <- list()

recipe <- function(.functions, ...) {
  recipes[unlist(.functions)] <<- list(as.list(substitute(list(...)))[-1])
}

# Code for an argument that is a function.
function_among <- function(names) {
  name <- pick(names)
  one_of(as.name(name), name, spelling_of(name), weights = c(4, 1, 2))
}

summary_function <- function() {
  one_of(
    function_among(c("sum", "mean", "prod", "min", "max", "any", "all", "median", "length")),
    function_among(c(
      "range", "quantile", "cumsum", "cumprod", "cummin", "cummax", "sort", "order", "rank", "rev"
    )),
    function_among(c("sd", "var", "which.max", "which.min")),
    function_among(mask_names),
    quote(function(v, ...) sum(v, ...) + 1),
    weights = c(6, 4, 4, 1, 1)
  )
}

binary_function <- function() {
  one_of(
    function_among(c("+", "-", "*", "/", "^", ">", "==", "&", "pmin", "pmax", "atan2", "dnorm")),
    quote(function(a, b) a - 2 * b), quote(paste),
    weights = c(10, 1, 1)
  )
}

margin_of <- function(x) {
  rank <- max(length(dim(x)), 1)
  axes <- sample.int(rank, if (chance(0.7)) 1 else pick(seq_len(rank)))
  if (!is.null(names(dimnames(x))) && flag()) names(dimnames(x))[axes] else mostly(axes, -axes)
}

two_or_three_axes <- function(values = anything) {
  mostly(array_of(values, replicate(pick(c(2, 2, 3)), extent())))
}

na_last <- function() pick(c(TRUE, FALSE, NA))

# Element by element ------------------------------------------------------------------------------

recipe(
  lapply(c("Arith", "Compare", "Logic"), methods::getGroupMembers),
  .x = any_shape(), .y = beside(x)
)
recipe(c("+", "-"), .x = any_shape(), .y = maybe(beside(x), 0.8))
recipe(
  c(
    methods::getGroupMembers("Math"), methods::getGroupMembers("Complex"), "!", "is.na", "is.nan",
    "is.finite", "is.infinite", "anyNA", "as.double", "as.integer", "as.logical", "as.raw",
    "as.character",
    "as.complex", "as.array", "as.matrix", "as.data.frame", "as.factor", "as.list", "xtfrm", "t",
    "rev", "drop", "length", "dim", "dimnames", "names", "is.array", "is.matrix", "is.numeric",
    "rle", "frequency", "time", "print", "show", "str"
  ),
  .x = any_shape()
)
recipe(c("mtfrm", "which.max", "which.min"), .x = any_shape(reals))
recipe("cumsum", .x = any_shape(vast))
recipe("log", x = any_shape(), base = maybe(one_of(2, 10, 3, runif(max(length(x), 1), 0, 4))))
recipe(
  c("round", "signif"),
  x = any_shape(), digits = maybe(one_of(pick(-1:3), beside(x, function(n) pick(c(0:2, NA), n))))
)
recipe("atan2", y = any_shape(), x = beside(y))
recipe("as.vector", x = any_shape(), mode = maybe(pick(c("any", "numeric", "list", "character"))))
recipe("as", object = any_shape(), Class = pick(c("array", "matrix", "vector")))
recipe("all.equal", .target = any_shape(), .current = one_of(target, beside(target)))
recipe("identical", x = binary_function(), y = one_of(x, binary_function()), num.eq = flag())
recipe("ifelse", test = mostly(any_shape(logicals)), yes = beside(test), no = beside(test))
recipe(
  c("pmin", "pmax"),
  .x = any_shape(), .y = maybe(beside(x), 0.9), .z = maybe(beside(x), 0.2), na.rm = maybe(flag())
)
recipe(
  "complex",
  real = maybe(any_shape(reals)), imaginary = maybe(vector_of(reals)),
  modulus = maybe(vector_of(reals), 0.3), argument = maybe(vector_of(finite_doubles), 0.3),
  length.out = maybe(pick(0:4), 0.1)
)
recipe("diff", x = any_shape(), lag = maybe(pick(1:3)), differences = maybe(pick(1:3)))
recipe("diffinv", x = any_shape(), lag = maybe(pick(1:2)))
recipe("lag", x = any_shape(), k = maybe(pick(-1:1)))

# Distributions -----------------------------------------------------------------------------------

edges <- function(values) {
  with_some(with_some(values, c(0, 1, -1, Inf), 0.3), c(NA, NaN), 0.1)
}
positives <- function(count) edges(round(rexp(count, 0.3) + 0.05, 2))
probabilities <- function(count) edges(round(runif(count), 2))
counts <- function(count) {
  whole <- pick(0:12, count)
  one_of(whole, edges(whole), whole + pick(c(0, 0.5, 3e-8, -3e-8, 1e-11), count), weights = 3:1)
}

sizes <- function(count) with_some(abs(counts(count)), -1, 0.1)

local({
  parameters <- alist(
    mean = doubles, location = doubles, meanlog = doubles, min = doubles, max = positives,
    sd = positives, sdlog = positives, scale = positives, rate = positives, shape = positives,
    shape1 = positives, shape2 = positives, df = positives, df1 = positives, df2 = positives,
    lambda = positives, mu = positives, size = sizes, prob = probabilities
  )
  for (family in names(gpubase:::distributions)) {
    for (kind in c("d", "p", "q")) {
      name <- paste0(kind, family)
      defaults <- formals(getExportedValue("stats", name))
      first <- as.name(names(defaults)[[1]])
      is_count <- any(c("size", "lambda") %in% names(defaults))
      values <- as.name(if (kind == "q") "probabilities" else if (is_count) "counts" else "reals")
      draw <- function(argument) {
        if (argument == first) {
          return(bquote(any_shape(.(values))))
        }
        if (argument %in% c("log", "log.p", "lower.tail")) {
          return(quote(maybe(flag())))
        }
        if (argument == "ncp") {
          return(quote(maybe(1.5, 0.03)))
        }
        is_optional <- !is.name(defaults[[argument]]) || family == "nbinom" && argument != "size"
        bquote(maybe(beside(.(first), .(parameters[[argument]])), .(if (is_optional) 0.6 else 1)))
      }
      recipes[[name]] <<- sapply(names(defaults), draw, simplify = FALSE)
    }
  }
})

# Summaries ---------------------------------------------------------------------------------------

recipe(
  methods::getGroupMembers("Summary"),
  .x = any_shape(), .y = maybe(any_shape(), 0.3), na.rm = maybe(flag())
)
recipe("sum", .x = any_shape(vast), .y = maybe(any_shape(), 0.3), na.rm = maybe(flag()))
recipe(
  "range",
  .x = any_shape(), .y = maybe(any_shape(), 0.3), na.rm = maybe(flag()), finite = maybe(flag())
)
recipe("mean", x = any_shape(vast), trim = maybe(pick(c(0, 0.1, 0.3, 0.5))), na.rm = maybe(flag()))
recipe(c("sd", "median", "IQR"), x = any_shape(), na.rm = maybe(flag()))
recipe("mad", x = any_shape(), na.rm = maybe(flag()))
recipe(
  "quantile",
  x = any_shape(), probs = maybe(vector_of(probabilities, pick(0:3))), na.rm = maybe(flag()),
  names = maybe(flag()), type = maybe(pick(1:9))
)
recipe("summary", object = any_shape(), digits = maybe(5), quantile.type = maybe(pick(1:9), 0.2))
recipe("which", x = mostly(any_shape(logicals)), arr.ind = maybe(flag()), useNames = maybe(flag()))
recipe("max.col", m = mostly(matrix_of(reals)), ties.method = pick(c("first", "last")))
recipe(
  c("rowSums", "colSums", "rowMeans", "colMeans"),
  x = two_or_three_axes(vast), na.rm = maybe(flag()), dims = maybe(pick(c(1, 1, 2)))
)
recipe(
  "var",
  x = any_shape(), y = maybe(rows_for(NROW(x), reals)), na.rm = maybe(flag()),
  use = maybe(pick(c("all.obs", "complete.obs", "pairwise", "everything", "na.or")), 0.3)
)
recipe(
  c("cov", "cor"),
  x = mostly(matrix_of(reals, pick(3:8))), y = maybe(rows_for(NROW(x), reals)),
  use = maybe(pick(c("all.obs", "complete.obs", "pairwise", "everything", "na.or"))),
  method = maybe(pick(c("pearson", "kendall", "spearman")))
)
recipe(
  "cov.wt",
  x = mostly(tall(), any_shape(reals)), wt = maybe(vector_of(positives, NROW(x))),
  cor = maybe(flag()), center = maybe(one_of(flag(), vector_of(doubles, NCOL(x)))),
  method = maybe("ML")
)
recipe(
  "mahalanobis",
  x = mostly(tall(), any_shape(reals)), center = mostly(vector_of(doubles, NCOL(x)), FALSE),
  cov = positive_definite(NCOL(x)), inverted = maybe(flag())
)
recipe(
  "dist",
  x = mostly(matrix_of(reals)),
  method = maybe(pick(c("euclidean", "max", "manhattan", "canberra", "binary", "minkowski")), 0.8),
  diag = maybe(flag()), upper = maybe(flag()), p = maybe(pick(c(0.5, 1, 3)))
)
recipe(
  "scale",
  x = mostly(matrix_of(reals)), center = maybe(one_of(flag(), vector_of(reals, NCOL(x)))),
  scale = maybe(one_of(flag(), vector_of(reals, NCOL(x))))
)
recipe("complete.cases", .x = any_shape(), .y = maybe(rows_for(NROW(x), anything)))
recipe(
  "p.adjust",
  p = any_shape(function(n) with_some(round(runif(n), 2), NA, 0.3)),
  method = maybe(pick(p.adjust.methods), 0.9)
)

# Functions of functions --------------------------------------------------------------------------

recipe(
  "apply",
  X = two_or_three_axes(), MARGIN = margin_of(X), FUN = summary_function(),
  na.rm = maybe(flag(), 0.25), decreasing = maybe(flag(), 0.05), probs = maybe(c(0.2, 1), 0.05),
  simplify = maybe(flag(), 0.1)
)
recipe(
  "tapply",
  X = mostly(vector_of(reals), one_of(vector_of(), matrix_of())),
  INDEX = one_of(groups(length(X)), list(a = groups(length(X)), groups(length(X)))),
  FUN = maybe(summary_function(), 0.95), na.rm = maybe(flag(), 0.25),
  default = maybe(one_of(0, 0L, NA), 0.2), simplify = maybe(flag(), 0.1)
)
recipe(
  "ave",
  .x = mostly(vector_of(reals)), .g = maybe(groups(length(x)), 0.9),
  .h = maybe(groups(length(x)), 0.2), FUN = maybe(summary_function(), 0.8)
)
recipe(
  "sweep",
  x = two_or_three_axes(), MARGIN = margin_of(x),
  STATS = mostly(vector_of(anything, if (is.numeric(MARGIN)) prod(dim(x)[MARGIN]) else 1)),
  FUN = maybe(binary_function()), check.margin = maybe(flag(), 0.2)
)
recipe("outer", X = any_shape(), Y = any_shape(), FUN = maybe(binary_function()))
recipe(
  "sapply",
  X = one_of(any_shape(), list(a = vector_of(reals, 3), b = vector_of(reals, pick(2:3)))),
  FUN = summary_function(), simplify = maybe(one_of(flag(), "array"), 0.3)
)
recipe("replicate", n = pick(0:3), expr = any_shape(), simplify = maybe(one_of(flag(), "array")))
recipe(
  "simplify2array",
  x = local({
    first <- any_shape()
    setNames(list(first, beside(first)), if (flag()) c("a", "b"))
  }),
  higher = maybe(flag(), 0.8)
)
recipe(
  c("marginSums", "proportions", "prop.table"),
  x = two_or_three_axes(reals), margin = maybe(margin_of(x), 0.8)
)

# Order and groups --------------------------------------------------------------------------------

# R does not define the order of complex numbers that are missing.
orderable <- function(count) one_of(reals(count), signal(count), weights = c(9, 1))

recipe(
  "sort",
  x = any_shape(), decreasing = maybe(flag()), na.last = maybe(na_last()),
  method = maybe(pick(c("radix", "shell")), 0.1), index.return = maybe(flag(), 0.05)
)
recipe(
  "order",
  .x = any_shape(orderable), .y = maybe(one_of(beside(x, orderable), groups(length(x)))),
  na.last = maybe(na_last()), decreasing = maybe(mostly(flag(), c(TRUE, FALSE))),
  method = maybe(pick(c("radix", "shell")), 0.2)
)
recipe(
  "rank",
  x = any_shape(), na.last = maybe(one_of(na_last(), "keep")),
  ties.method = maybe(pick(c("average", "first", "last", "random", "max", "min")))
)
recipe(
  c("unique", "duplicated", "anyDuplicated"),
  x = any_shape(), incomparables = maybe(one_of(FALSE, NA, 1), 0.2), fromLast = maybe(flag())
)
recipe(
  "match",
  x = any_shape(), table = any_shape(), nomatch = maybe(one_of(0, -1L, NA)),
  incomparables = maybe(one_of(FALSE, NA, 1), 0.2)
)
recipe("%in%", .x = any_shape(), .table = any_shape())
recipe(
  "findInterval",
  x = any_shape(reals), vec = mostly(sort(doubles(pick(1:6)))), rightmost.closed = maybe(flag()),
  all.inside = maybe(flag()), left.open = maybe(flag())
)
recipe(
  "cut",
  x = mostly(any_shape(one_of(doubles, sizes)), any_shape(logicals)),
  breaks = one_of(pick(2:4), unique(doubles(pick(2:6)))),
  labels = maybe(one_of(FALSE, pick(letters[1:3], max(length(breaks) - 1, 1))), 0.3),
  include.lowest = maybe(flag()), right = maybe(flag()), ordered_result = maybe(flag(), 0.2)
)
recipe(
  "hist",
  x = replace(any_shape(reals), 1, 0.5),
  breaks = maybe(one_of(pick(2:9), "Scott", "FD", c(-20, 0, 1, 20))),
  include.lowest = maybe(flag(), 0.2), right = maybe(flag()), plot = FALSE
)
recipe(
  "factor",
  x = any_shape(), levels = maybe(unique(c(x)[pick(1:4, 3)]), 0.3), labels = maybe("level", 0.2),
  exclude = maybe(one_of(NULL, c(x)[1]), 0.3), ordered = maybe(flag(), 0.2)
)
recipe("tabulate", bin = mostly(any_shape(counts), factor(pick(1:3, 5))), nbins = maybe(pick(0:8)))
recipe(
  "table",
  .x = any_shape(), .y = maybe(groups(length(x))), useNA = maybe(pick(c("no", "ifany", "always"))),
  exclude = maybe(one_of(NULL, as.character(x[1])), 0.1), deparse.level = maybe(pick(0:2), 0.2)
)
recipe(
  "rowsum",
  x = any_shape(), group = groups(NROW(x)), reorder = maybe(flag()), na.rm = maybe(flag())
)

# Shapes ------------------------------------------------------------------------------------------

first_index <- function(x) {
  along <- function(n) with_some(pick(seq_len(max(n, 1)), 2), c(NA, 0L, -1L, n + 1L), 0.3)
  cells <- function() do.call(cbind, lapply(dim(x), along))
  if (is.null(dim(x)) || chance(0.9)) index_into(length(x), names(x)) else cells()
}

axis_index <- function(x, axis) {
  if (chance(0.25)) quote(empty) else index_into(dim(x)[[axis]], dimnames(x)[[axis]])
}

later_index <- function(x, axis, by_axis) {
  if (by_axis && length(dim(x)) >= axis) axis_index(x, axis) else absent
}

local({
  indices <- alist(
    .x = any_shape(),
    .i = if ((by_axis <- length(dim(x)) > 1 && chance(0.7))) axis_index(x, 1) else first_index(x),
    .j = later_index(x, 2, by_axis), .k = later_index(x, 3, by_axis)
  )
  recipes[["["]] <<- c(indices, alist(drop = maybe(flag(), 0.3)))
  recipes[["[<-"]] <<- c(indices, alist(value = vector_of(anything, pick(c(1, 1, 1, 0, 2, 4)))))
})
recipe("[[", .x = any_shape(), .i = mostly(pick(1:4), pick(c(names(x), "a"))), .j = maybe(1, 0.2))
recipe(
  "[[<-",
  .x = any_shape(), .i = mostly(pick(1:4), pick(c(names(x), "a"))), .j = maybe(1, 0.2),
  value = mostly(anything(1))
)
recipe("dim<-", .x = any_shape(), value = one_of(NULL, length(x), c(1, length(x)), c(2, 2)))
recipe("names<-", .x = any_shape(), value = one_of(NULL, labels_for(length(x)), seq_along(x), "a"))
recipe("dimnames<-", .x = any_shape(), value = one_of(NULL, lapply(dim(x), labels_for), list("a")))
recipe("length<-", .x = any_shape(), value = pick(0:9))
recipe("diag<-", .x = mostly(matrix_of()), value = vector_of(anything, one_of(1, min(dim(x), 9))))
recipe(c("head", "tail"), x = any_shape(), n = maybe(pick(-3:3)))
recipe(
  "c",
  .x = any_shape(), .y = maybe(mostly(any_shape(), one_of(NULL, "a", list(1)))),
  z = maybe(any_shape(), 0.3), use.names = maybe(flag(), 0.2)
)
# Base R's rbind() reads beyond raw values that are beside numbers.
recipe(
  c("cbind", "rbind"),
  .x = any_shape(numbers), .y = maybe(mostly(beside(x, numbers), one_of(NULL, "a")), 0.8),
  z = maybe(beside(x, numbers), 0.3),
  deparse.level = maybe(pick(0:1), 0.2)
)
recipe(
  "rep",
  .x = any_shape(), times = maybe(one_of(pick(0:3), pick(0:2, length(x)))),
  length.out = maybe(pick(0:9), 0.3), each = maybe(pick(0:3), 0.4)
)
recipe("rep_len", x = any_shape(), length.out = pick(0:9))
recipe("rep.int", x = any_shape(), times = one_of(pick(0:3), pick(0:2, length(x))))
recipe(
  "aperm",
  a = two_or_three_axes(), perm = maybe(sample.int(length(dim(a)))), resize = maybe(flag(), 0.1)
)
recipe(
  "diag",
  x = any_shape(function(n) one_of(counts(n), logicals(n), complexes(n), weights = c(8, 1, 1))),
  nrow = maybe(extent(), 0.3), ncol = maybe(extent(), 0.2), names = maybe(flag(), 0.3)
)
recipe(
  "matrix",
  data = any_shape(), nrow = maybe(extent()), ncol = maybe(extent()), byrow = maybe(flag()),
  dimnames = maybe(list(NULL, labels_for(extent())), 0.2)
)
recipe(
  "array",
  data = any_shape(), dim = maybe(replicate(pick(1:3), extent()), 0.9),
  dimnames = maybe(list(labels_for(extent())), 0.2)
)

# Linear algebra ----------------------------------------------------------------------------------

recipe(
  "%*%",
  .x = one_of(vector_of(), matrix_of(), array_of(anything, extent()), unname(array_of())),
  .y = rows_for(one_of(NCOL(x), length(x)), anything)
)
# Newer versions of R ignore the names of these arguments.
recipe("crossprod", .x = any_shape(), .y = maybe(rows_for(NROW(x), anything)))
recipe("tcrossprod", .x = any_shape(), .y = maybe(mostly(matrix_of(anything, extent(), NCOL(x)))))
recipe("norm", x = mostly(matrix_of(reals)), type = maybe(pick(c("O", "1", "I", "F", "m", "2"))))
recipe("solve", a = mostly(square(), any_shape(generic_numbers)), b = maybe(rows_for(NROW(a))))
recipe("chol", x = mostly(positive_definite(), full_rank()), pivot = maybe(FALSE, 0.2))
recipe("chol2inv", x = mostly(square(), tall()), size = maybe(pick(1:3), 0.3))
recipe(
  "backsolve",
  r = mostly(square(), one_of(tall(), vector_of(generic_numbers))), x = rows_for(NROW(r)),
  k = maybe(pick(1:3), 0.3), upper.tri = maybe(flag()), transpose = maybe(flag())
)
recipes$forwardsolve <- c(
  list(l = recipes$backsolve$r, x = quote(rows_for(NROW(l)))), recipes$backsolve[-(1:2)]
)
recipe("determinant", x = mostly(square(), full_rank()), logarithm = maybe(flag()))
recipe("det", x = mostly(square(), full_rank()))
recipe("qr", x = full_rank(), tol = maybe(1e-9, 0.2), LAPACK = maybe(flag(), 0.2))
recipe("svd", x = full_rank(), nu = maybe(pick(0:2)), nv = maybe(pick(0:2)))
recipe(
  "eigen",
  x = mostly(positive_definite(), full_rank()), symmetric = maybe(flag()),
  only.values = maybe(flag())
)
recipe(
  "prcomp",
  x = mostly(tall(), replace(tall(), 1, NA)), retx = maybe(flag()),
  center = maybe(one_of(flag(), generic_numbers(NCOL(x)))), scale. = maybe(flag()),
  tol = maybe(0.4, 0.2), rank. = maybe(pick(1:3), 0.3)
)
recipe(
  "lm.fit",
  x = mostly(tall(), full_rank()), y = rows_for(NROW(x)),
  offset = maybe(generic_numbers(NROW(x)), 0.3), singular.ok = maybe(flag(), 0.2)
)
recipe(
  "lm.wfit",
  x = mostly(tall(), full_rank()), y = rows_for(NROW(x)),
  w = mostly(runif(NROW(x), 0.5, 2), rep_len(c(1, 1, 1, 0), NROW(x))),
  offset = maybe(generic_numbers(NROW(x)), 0.3), singular.ok = maybe(flag(), 0.2)
)

# Where it is named `qr`, the matrix is passed as its decomposition. One in five repeats a column.
decomposable <- function() {
  x <- one_of(tall(), t(tall()), square(pick(1:4)), weights = c(4, 1, 1))
  if (ncol(x) > 2 && nrow(x) > ncol(x) && chance(0.2)) x[, 2] <- x[, 1]
  x
}
recipe(
  c("qr.coef", "qr.qy", "qr.qty", "qr.resid", "qr.fitted"),
  qr = decomposable(), y = rows_for(nrow(qr))
)
recipe(c("qr.Q", "qr.R", "qr.X"), qr = decomposable(), complete = maybe(flag()))
recipe("qr.solve", a = decomposable(), b = maybe(rows_for(nrow(a))))

signal <- function(count) {
  real <- finite_doubles(count)
  one_of(real, pick(-3:6, count), real + 1i * finite_doubles(count))
}
recipe("fft", z = any_shape(signal), inverse = maybe(flag()))
# Base R crashes on an array of one dimension.
recipe("mvfft", z = mostly(matrix_of(signal), vector_of(signal)), inverse = maybe(flag()))
recipe(
  "convolve",
  x = mostly(vector_of(signal), any_shape(signal)), y = beside(x, signal), conj = maybe(flag()),
  type = maybe(pick(c("circular", "open", "filter")))
)
