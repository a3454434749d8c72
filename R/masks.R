#' Functions of base R that gpubase masks
#'
#' R cannot dispatch these thirty functions on a [gpu_array()], so gpubase has its own versions.
#' With a device array among the data arguments they compute on the device. Any other call goes on
#' exactly as it came to the function that was masked: that of base R or stats, or of a package that
#' was attached earlier.
#'
#' Matrix, posterior, pROC, proxy and SparseM mask several of them in turn, and may be attached
#' before or after gpubase. The generics of the first two get methods for device arrays; posterior's
#' `var()` needs the device array first. When one of the other three is attached, gpubase moves back
#' in front of it on the search path. Other packages' code does not see these versions unless it
#' imports them.
#'
#' They are `backsolve()`, `chol2inv()`, `colMeans()`, `colSums()`, `cor()`, `cov()`, `crossprod()`,
#' `diag()`, `dist()`, `dnorm()`, `drop()`, `forwardsolve()`, `ifelse()`, `max.col()`, `norm()`,
#' `outer()`, `plogis()`, `pmax()`, `pmin()`, `pnorm()`, `rowMeans()`, `rowSums()`, `sd()`,
#' `solve()`, `sweep()`, `tcrossprod()`, `var()`, `which()`, `which.max()` and `which.min()`. Each
#' takes the arguments of the function that it masks.
#'
#' @return What the masked function returns: on the device if an argument was there, except that a
#'   single number is an R number.
#' @seealso [gpu_array-methods]
#' @name gpubase-masks
#' @examples
#' x <- gpu_array(as.matrix(mtcars[1:4]))
#' colMeans(x)
#' cor(x)
#' colMeans(mtcars[1:4])
NULL

# Each mask is one `if`: a test for device data, the device's version, and the way on to the
# function that is masked. R/masks-setup.R relies on that form. Ordinary objects meet only
# primitives, which are far cheaper than a call to a closure, and is.object() is the cheapest.

#' @rdname gpubase-masks
#' @usage NULL
#' @export
ifelse <- function(test, yes, no, ...) { # nolint: cyclocomp_linter. A call would slow every ifelse.
  if (!missing(test) &&
    (if (is.object(test)) {
      isS4(test) || is.logical(test) || is.numeric(test)
    } else if (is.logical(test) && length(test) == 1) {
      !is.na(test) && is.object(if (test) yes else no)
    } else {
      (is.logical(test) || is.numeric(test)) &&
        (any(as.logical(test), na.rm = TRUE) && isS4(yes) ||
          !all(as.logical(test), na.rm = TRUE) && isS4(no))
    }) &&
    chooses_array(test, yes, no)) {
    array_ifelse(test, yes, no, ...)
  } else {
    UseMethod("masked", ways$ifelse)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
pmin <- function(..., na.rm = FALSE) {
  if (has_array(...)) {
    parallel_extreme("pmin", list(...), na.rm)
  } else {
    UseMethod("masked", ways$pmin)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
pmax <- function(..., na.rm = FALSE) {
  if (has_array(...)) {
    parallel_extreme("pmax", list(...), na.rm)
  } else {
    UseMethod("masked", ways$pmax)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
plogis <- function(q, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE, ...) {
  if ((!missing(q) && is.object(q) || is.object(location) || is.object(scale)) &&
    has_array(q, location, scale)) {
    array_plogis(q, location, scale, lower.tail, log.p, ...)
  } else {
    UseMethod("masked", ways$plogis)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
pnorm <- function(q, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE, ...) {
  if ((!missing(q) && is.object(q) || is.object(mean) || is.object(sd)) && has_array(q, mean, sd)) {
    array_pnorm(q, mean, sd, lower.tail, log.p, ...)
  } else {
    UseMethod("masked", ways$pnorm)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
dnorm <- function(x, mean = 0, sd = 1, log = FALSE, ...) {
  if ((!missing(x) && is.object(x) || is.object(mean) || is.object(sd)) && has_array(x, mean, sd)) {
    array_dnorm(x, mean, sd, log, ...)
  } else {
    UseMethod("masked", ways$dnorm)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
var <- function(x, y = NULL, na.rm = FALSE, use, ...) {
  if ((!missing(x) && is.object(x) || is.object(y)) && has_array(x, y)) {
    array_var(x, y, na.rm, use, ...)
  } else {
    UseMethod("masked", ways$var)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
sd <- function(x, na.rm = FALSE, ...) {
  if (!missing(x) && is.object(x) && is_gpu_array(x)) {
    array_sd(x, na.rm, ...)
  } else {
    UseMethod("masked", ways$sd)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
cov <- function(x, y = NULL, use = "everything", method = c("pearson", "kendall", "spearman"),
                ...) {
  if ((!missing(x) && is.object(x) || is.object(y)) && has_array(x, y)) {
    array_cov(FALSE, x, y, use, method, ...)
  } else {
    UseMethod("masked", ways$cov)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
cor <- function(x, y = NULL, use = "everything", method = c("pearson", "kendall", "spearman"),
                ...) {
  if ((!missing(x) && is.object(x) || is.object(y)) && has_array(x, y)) {
    array_cov(TRUE, x, y, use, method, ...)
  } else {
    UseMethod("masked", ways$cor)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
dist <- function(x, ...) {
  if (!missing(x) && is.object(x) && is_gpu_array(x)) {
    array_dist(x, match.call(stats::dist), ...)
  } else {
    UseMethod("masked", ways$dist)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
which <- function(x, arr.ind = FALSE, useNames = TRUE, ...) {
  if (!missing(x) && is.object(x) && is_gpu_array(x)) {
    array_which(x, arr.ind, useNames, ...)
  } else {
    UseMethod("masked", ways$which)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
which.min <- function(x, ...) {
  if (!missing(x) && is.object(x) && inherits(x, "gpu_array")) {
    which_greatest(x, -1, ...)
  } else {
    UseMethod("masked", ways$which.min)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
which.max <- function(x, ...) {
  if (!missing(x) && is.object(x) && inherits(x, "gpu_array")) {
    which_greatest(x, 1, ...)
  } else {
    UseMethod("masked", ways$which.max)
  }
}

# R CMD check takes this for a method of max().
#' @rdname gpubase-masks
#' @usage NULL
#' @export max.col
max.col <- function(m, ties.method = c("random", "first", "last"), ...) {
  if (!missing(m) && is.object(m) && is_gpu_array(m)) {
    array_max_col(m, ties.method, ...)
  } else {
    UseMethod("masked", ways$max.col)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
rowSums <- function(x, na.rm = FALSE, dims = 1, ...) {
  if (!missing(x) && is.object(x) && is_on_device(x)) {
    device_margin("sum", TRUE, x, na.rm, dims, ...)
  } else {
    UseMethod("masked", ways$rowSums)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
colSums <- function(x, na.rm = FALSE, dims = 1, ...) {
  if (!missing(x) && is.object(x) && is_on_device(x)) {
    device_margin("sum", FALSE, x, na.rm, dims, ...)
  } else {
    UseMethod("masked", ways$colSums)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
rowMeans <- function(x, na.rm = FALSE, dims = 1, ...) {
  if (!missing(x) && is.object(x) && is_on_device(x)) {
    device_margin("mean", TRUE, x, na.rm, dims, ...)
  } else {
    UseMethod("masked", ways$rowMeans)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
colMeans <- function(x, na.rm = FALSE, dims = 1, ...) {
  if (!missing(x) && is.object(x) && is_on_device(x)) {
    device_margin("mean", FALSE, x, na.rm, dims, ...)
  } else {
    UseMethod("masked", ways$colMeans)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
sweep <- function(x, MARGIN, STATS, FUN = "-", check.margin = TRUE, ...) {
  if ((!missing(x) && is.object(x) || !missing(STATS) && is.object(STATS)) && has_array(x, STATS)) {
    FUN <- match.fun(FUN)
    array_sweep(x, MARGIN, STATS, FUN, check.margin, ...)
  } else {
    UseMethod("masked", ways$sweep)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
outer <- function(X, Y, FUN = "*", ...) {
  if ((!missing(X) && is.object(X) || !missing(Y) && is.object(Y)) && has_array(X, Y)) {
    if (!identical(FUN, "*")) FUN <- match.fun(FUN)
    array_outer(X, Y, FUN, ...)
  } else {
    UseMethod("masked", ways$outer)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
diag <- function(x = 1, nrow, ncol, names = TRUE, ...) {
  if (is.object(x) && is_on_device(x)) {
    device_diag(x, nrow, ncol, names, nargs() == 1, ...)
  } else {
    UseMethod("masked", ways$diag)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
drop <- function(x, ...) {
  if (!missing(x) && is.object(x) && is_gpu_array(x)) {
    array_drop(x, ...)
  } else {
    UseMethod("masked", ways$drop)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
crossprod <- function(x, y = NULL, ...) {
  if ((!missing(x) && is.object(x) || is.object(y)) && (is_on_device(x) || is_on_device(y))) {
    array_crossprod(x, y, ...)
  } else {
    UseMethod("masked", ways$crossprod)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
tcrossprod <- function(x, y = NULL, ...) {
  if ((!missing(x) && is.object(x) || is.object(y)) && (is_on_device(x) || is_on_device(y))) {
    array_tcrossprod(x, y, ...)
  } else {
    UseMethod("masked", ways$tcrossprod)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
solve <- function(a, b, ...) {
  if (!missing(b) && is.object(b) && is_on_device(b)) {
    device_solve(a, b, ...)
  } else {
    UseMethod("masked", ways$solve)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
chol2inv <- function(x, size = NCOL(x), ...) {
  if (!missing(x) && is.object(x) && is_gpu_array(x)) {
    array_chol2inv(x, size)
  } else {
    UseMethod("masked", ways$chol2inv)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
backsolve <- function(r, x, k = NCOL(r), upper.tri = TRUE, transpose = FALSE, ...) {
  if ((!missing(r) && is.object(r) || !missing(x) && is.object(x)) && has_array(r, x)) {
    array_backsolve(r, x, k, upper.tri, transpose, ...)
  } else {
    UseMethod("masked", ways$backsolve)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
forwardsolve <- function(l, x, k = NCOL(l), upper.tri = FALSE, transpose = FALSE, ...) {
  if ((!missing(l) && is.object(l) || !missing(x) && is.object(x)) && has_array(l, x)) {
    array_backsolve(l, x, k, upper.tri, transpose, ...)
  } else {
    UseMethod("masked", ways$forwardsolve)
  }
}

#' @rdname gpubase-masks
#' @usage NULL
#' @export
norm <- function(x, type = c("O", "I", "F", "M", "2"), ...) {
  if (!missing(x) && is.object(x) && is_on_device(x)) {
    array_norm(x, type)
  } else {
    UseMethod("masked", ways$norm)
  }
}
