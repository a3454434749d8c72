# What a function sees while it is recorded, in place of those of R's functions that cannot dispatch
# on a recorded vector.

# Rows are as in `device_versions`.
recorded_rows <- alist( # nolint: cyclocomp_linter. It is a table.
  matrix = if (is_recorded(data)) {
    given <- list(nrow = if (!missing(nrow)) nrow, ncol = if (!missing(ncol)) ncol)
    do.call(record_moved, c(
      list(base::matrix, data, byrow = byrow, dimnames = dimnames), given[lengths(given) > 0]
    ))
  },
  array = record_moved(base::array, data, dim, dimnames),
  aperm = if (is_recorded(a)) record_moved(base::aperm, a, if (!missing(perm)) perm, ...),
  diag = if (is_recorded(x)) {
    sides <- c(if (!missing(nrow)) nrow, if (!missing(ncol)) ncol)
    do.call(record_diagonal, c(list(x), as.list(sides)))
  },
  toeplitz = record_moved(stats::toeplitz, x),
  embed = record_moved(stats::embed, x, dimension),
  cbind = record_bound(base::cbind, ..., deparse.level = deparse.level),
  rbind = record_bound(base::rbind, ..., deparse.level = deparse.level),
  unlist = record_unlisted(x, recursive, use.names),
  ifelse = record_choice(test, yes, no),
  pmin = record_extremes("pmin", ..., na.rm = na.rm),
  pmax = record_extremes("pmax", ..., na.rm = na.rm),
  rowSums = record_margin(as_recorded_matrix(x), TRUE, FALSE, na.rm, dims),
  rowMeans = record_margin(as_recorded_matrix(x), TRUE, TRUE, na.rm, dims),
  colSums = record_margin(as_recorded_matrix(x), FALSE, FALSE, na.rm, dims),
  colMeans = record_margin(as_recorded_matrix(x), FALSE, TRUE, na.rm, dims),
  as.matrix = if (is.data.frame(x)) do.call(record_bound, c(base::cbind, x)),
  rowsum = record_sums_by_group(x, group, reorder, ...),
  var = if (missing(use)) record_variance(x, y, na.rm),
  cov = if (missing(use) && missing(method)) record_variance(x, y, FALSE),
  cor = if (missing(use) && missing(method)) record_correlation(x, y),
  norm = if (is_recorded(x) && isTRUE(toupper(type) %in% c("F", "E"))) sqrt(sum(x^2)),
  solve = record_solution(a, if (!missing(b)) b, list(..., tol = .Machine$double.eps)[["tol"]]),
  chol = record_cholesky(x, ...),
  chol2inv = record_cholesky_inverse(x, size),
  backsolve = record_backsolve(r, x, k, upper.tri, transpose),
  forwardsolve = record_backsolve(l, x, k, upper.tri, transpose),
  qr.coef = record_projection(qr, y, "coef"),
  qr.fitted = if (missing(k)) record_projection(qr, y, "fitted"),
  qr.resid = record_projection(qr, y, "resid"),
  lm.fit = if (is.null(offset)) record_linear_fit(x, y, tol),
  determinant = record_determinant(x, logarithm),
  isSymmetric = if (is_recorded(object)) all(abs(object - t(object)) <= 1e-12 * max(abs(object))),
  atan2 = record_operation("atan2", y, x),
  lbeta = if (are_for_recording(a, b)) lgamma(a) + lgamma(b) - lgamma(a + b),
  beta = if (are_for_recording(a, b)) exp(lgamma(a) + lgamma(b) - lgamma(a + b)),
  lchoose = if (is_recorded(n)) lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1),
  choose = if (is_recorded(n) && all(n > k - 1)) {
    exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1))
  },
  filter = if (!circular) {
    record_filter(
      x, filter, match.arg(method), sides, if (missing(init)) numeric(length(filter)) else init
    )
  },
  is.unsorted = if (is_recorded(x) && !anyNA(x)) {
    if (strictly) any(diff(c(x)) <= 0) else any(diff(c(x)) < 0)
  },
  is.vector = if (is_recorded(x)) base::is.vector(without_values(x), mode),
  inherits = if (is_recorded(x)) base::inherits(without_values(x), what, which),
  identical = record_likeness(base::identical, x, y, 0),
  all.equal = record_likeness(
    base::all.equal, target, current, list(..., tolerance = 2^-26)[["tolerance"]], ...
  ),
  which.max = if (is_recorded(x)) which(x == max(x, na.rm = TRUE))[1],
  which.min = if (is_recorded(x)) which(x == min(x, na.rm = TRUE))[1]
)

# A plain vector or array of the same kind, for questions about that.
without_values <- function(x) {
  if (is.array(x)) array(vector(typeof(x)), 0 * dim(x)) else vector(typeof(x))
}

as_recorded_matrix <- function(x) {
  if (is.data.frame(x)) do.call(record_bound, c(cbind, x)) else x
}

recorded_distributions <- c(distributions, list(
  cauchy = alist("cauchy", location, scale), geom = alist("nbinom", 1, prob)
))

# These are plain R, and need only see the versions.
followed_functions <- c(
  "%o%", "%x%", ".kronecker", "append", "ave", "cov2cor", "det", "diag<-", "dmultinom", "factorial",
  "kronecker", "lfactorial", "mahalanobis", "mapply", "Map", "marginSums", "outer", "prop.table",
  "proportions", "Reduce", "replace", "sapply", "sd", "simplify2array", "sweep", "tapply"
)

# For these generics it is the default method.
followed_defaults <- c("scale", "split<-", "weighted.mean")

# Primitives, and others whose own code cannot go behind a row.
recorded_wrappers <- function() {
  operator <- function(name) {
    eval(bquote(function(e1, e2) {
      if (missing(e2)) {
        return(.(as.name(name))(e1))
      }
      result <- .Call(`_gpubase_cpp_record_operation`, .(name), list(e1, e2))
      if (is.double(result) && (is.logical(e1) || is.logical(e2))) note_choice(e1, e2)
      if (is.null(result)) .(as.name(name))(e1, e2) else result
    }), topenv())
  }
  summary <- function(name) {
    eval(bquote(function(...) record_summary(.(name), ...) %||% .(as.name(name))(...)), topenv())
  }
  c(
    sapply(binary_operators, operator),
    sapply(c("sum", "prod", "min", "max", "range", "any", "all"), summary),
    `[` = function(x, ...) (if (is.numeric(x)) record_extraction(x, ...)) %||% x[...],
    `[<-` = recorded_subassignment,
    `[[<-` = function(x, ..., value) {
      record_element_assignment(x, ..., value = value) %||% `[[<-`(x, ..., value = value)
    },
    c = function(...) record_combined(...) %||% c(...),
    `%*%` = function(x, y) record_product(x, y) %||% record_matrix_product(x, y) %||% (x %*% y),
    crossprod = function(x, y = NULL) record_product(x, y %||% x, "left") %||% crossprod(x, y),
    tcrossprod = function(x, y = NULL) record_product(x, y %||% x, "right") %||% tcrossprod(x, y),
    log = function(x, base) {
      if (missing(base)) log(x) else record_logarithm(x, base) %||% log(x, base)
    },
    sapply(c("tryCatch", "withCallingHandlers"), handling),
    class = function(x) class(if (is_recorded(x)) without_values(x) else x),
    Vectorize = function(...) for_recording(Vectorize(...)),
    apply = recorded_apply,
    vapply = recorded_vapply,
    # The function has said these things in plain R, and to format a number is to read it.
    cat = function(...) invisible(), message = function(...) invisible(),
    sapply(c("binomial", "gaussian", "Gamma", "poisson", "make.link"), function(name) {
      eval(bquote(function(...) for_recording(.(as.name(name))(...))), topenv())
    }),
    `::` = function(pkg, name) {
      name <- as.character(substitute(name))
      found <- getExportedValue(as.character(substitute(pkg)), name)
      following$watch(name, asNamespace(as.character(substitute(pkg))), found)
      for_recording(found, name)
    }
  )
}

recorded_subassignment <- function(x, ..., value) {
  if (is.data.frame(x) && is_recorded(value)) {
    return(followed_standard("[<-.data.frame")(x, ..., value = value))
  }
  changed <- record_subassignment(x, ..., value = value)
  if (!is.null(changed)) {
    return(changed)
  }
  x[...] <- value
  x
}

# nolint start: object_name_linter.
recorded_apply <- function(X, MARGIN, FUN, ...) {
  FUN <- match.fun(FUN)
  summaries <- c("sum", "mean", "min", "max", "prod", "cumsum")
  name <- if (...length() == 0) standard_name_of(FUN, summaries)
  record_along_margin(X, MARGIN, name) %||% followed_standard("apply")(X, MARGIN, FUN, ...)
}

recorded_vapply <- function(X, FUN, FUN.VALUE, ..., USE.NAMES = TRUE) {
  values <- sapply(X, match.fun(FUN), ..., simplify = FALSE, USE.NAMES = USE.NAMES)
  if (!USE.NAMES) names(values) <- NULL
  record_joined(function(parts) vapply(parts, identity, 1 * FUN.VALUE), values) %||%
    vapply(values, identity, FUN.VALUE)
}
# nolint end

# Each is made when it is first needed.
made_for_recording <- new.env()

recorded_names <- function() {
  if (is.null(made_for_recording$.names)) {
    made_for_recording$.rows <- c(
      recorded_rows, distribution_rows(recorded_distributions, quote(record_distribution))
    )
    list2env(recorded_wrappers(), made_for_recording)
    made_for_recording$.names <- c(
      ls(made_for_recording), names(made_for_recording$.rows), followed_functions, followed_defaults
    )
  }
  made_for_recording$.names
}

recorded_version <- function(name) {
  if (is.null(made_for_recording[[name]])) {
    row <- made_for_recording$.rows[[name]]
    made_for_recording[[name]] <- if (!is.null(row)) {
      with_row(own_function(name), row)
    } else {
      followed_standard(if (name %in% followed_defaults) paste0(name, ".default") else name)
    }
  }
  made_for_recording[[name]]
}

followed_standard <- function(name) {
  key <- paste("followed", name)
  if (is.null(made_for_recording[[key]])) made_for_recording[[key]] <- followed(own_function(name))
  made_for_recording[[key]]
}

# The one of `names` that `f` is in base R, or whose version it is.
standard_name_of <- function(f, names) {
  Find(function(name) is_standard(f, name) || identical(f, made_for_recording[[name]]), names)
}
