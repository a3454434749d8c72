#' Functions of base R that gpubase masks
#'
#' R cannot dispatch these on a [gpu_array()], so gpubase has its own versions. With a device array
#' among the data arguments they compute on the device. Any other call goes on, with all its
#' arguments, to the function that was masked: that of base R or stats, or of a package that was
#' attached earlier.
#'
#' Matrix and posterior mask several of them in turn. Their generics get methods for device arrays,
#' so either may be attached before or after gpubase; posterior's `var()` needs the device array
#' first. Other packages' code does not see these versions unless it imports them.
#'
#' `max.col(m, ties.method)` is masked in the same way.
#'
#' @param x,y,a,b,l,q,r,test,yes,no,X,Y,STATS,mean,sd,location,scale Data, as in the masked
#'   function.
#' @param na.rm,use,method,lower.tail,log.p,log,arr.ind,useNames,dims,... As there.
#' @param MARGIN,FUN,check.margin,nrow,ncol,names,size,k,upper.tri,transpose,type As there.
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

# Ordinary objects meet only isS4(), which is far cheaper than a call to a closure.

#' @rdname gpubase-masks
#' @export
ifelse <- function(test, yes, no) {
  # As in base R, a branch that no element takes is not evaluated.
  takes <- if (isS4(test)) NA else if (is.numeric(test)) as.logical(test) else test
  may_use_device <- isS4(test) || is.logical(takes) &&
    (any(takes, na.rm = TRUE) && isS4(yes) || !all(takes, na.rm = TRUE) && isS4(no))
  if (may_use_device && has_array(test, if (TRUE %in% takes) yes, if (FALSE %in% takes) no)) {
    return(array_ifelse(test, yes, no))
  }
  masked$ifelse(test, yes, no)
}

#' @rdname gpubase-masks
#' @export
pmin <- function(..., na.rm = FALSE) {
  for (x in list(...)) {
    if (isS4(x) && is_gpu_array(x)) {
      return(parallel_extreme("pmin", list(...), na.rm))
    }
  }
  masked$pmin(..., na.rm = na.rm)
}

#' @rdname gpubase-masks
#' @export
pmax <- function(..., na.rm = FALSE) {
  for (x in list(...)) {
    if (isS4(x) && is_gpu_array(x)) {
      return(parallel_extreme("pmax", list(...), na.rm))
    }
  }
  masked$pmax(..., na.rm = na.rm)
}

#' @rdname gpubase-masks
#' @export
plogis <- function(q, location = 0, scale = 1, lower.tail = TRUE, log.p = FALSE) {
  if ((isS4(q) || isS4(location) || isS4(scale)) && has_array(q, location, scale)) {
    return(array_plogis(q, location, scale, lower.tail, log.p))
  }
  masked$plogis(q, location, scale, lower.tail, log.p)
}

#' @rdname gpubase-masks
#' @export
pnorm <- function(q, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
  if ((isS4(q) || isS4(mean) || isS4(sd)) && has_array(q, mean, sd)) {
    return(array_pnorm(q, mean, sd, lower.tail, log.p))
  }
  masked$pnorm(q, mean, sd, lower.tail, log.p)
}

#' @rdname gpubase-masks
#' @export
dnorm <- function(x, mean = 0, sd = 1, log = FALSE) {
  if ((isS4(x) || isS4(mean) || isS4(sd)) && has_array(x, mean, sd)) {
    return(array_dnorm(x, mean, sd, log))
  }
  masked$dnorm(x, mean, sd, log)
}

#' @rdname gpubase-masks
#' @export
var <- function(x, y = NULL, na.rm = FALSE, use) {
  if ((isS4(x) || isS4(y)) && has_array(x, y)) {
    return(array_var(x, y, na.rm, use))
  }
  if (nargs() == 1) masked$var(x) else masked$var(x, y = y, na.rm = na.rm, use = use)
}

#' @rdname gpubase-masks
#' @export
sd <- function(x, na.rm = FALSE) {
  if (isS4(x) && is_gpu_array(x)) array_sd(x, na.rm) else masked$sd(x, na.rm = na.rm)
}

#' @rdname gpubase-masks
#' @export
cov <- function(x, y = NULL, use = "everything", method = c("pearson", "kendall", "spearman")) {
  if ((isS4(x) || isS4(y)) && has_array(x, y)) {
    return(array_cov(FALSE, x, y, use, method))
  }
  masked$cov(x, y, use = use, method = method)
}

#' @rdname gpubase-masks
#' @export
cor <- function(x, y = NULL, use = "everything", method = c("pearson", "kendall", "spearman")) {
  if ((isS4(x) || isS4(y)) && has_array(x, y)) {
    return(array_cov(TRUE, x, y, use, method))
  }
  masked$cor(x, y, use = use, method = method)
}

#' @rdname gpubase-masks
#' @export
dist <- function(x, ...) {
  call <- match.call(if (isS4(x) && is_gpu_array(x)) stats::dist else masked$dist)
  if (isS4(x) && is_gpu_array(x)) {
    return(array_dist(x, call, ...))
  }
  result <- masked$dist(x, ...)
  if (!is.null(attr(result, "call"))) attr(result, "call") <- call
  result
}

#' @rdname gpubase-masks
#' @export
which <- function(x, arr.ind = FALSE, useNames = TRUE) {
  if (isS4(x) && is_gpu_array(x)) {
    return(array_which(x, arr.ind, useNames))
  }
  masked$which(x, arr.ind, useNames)
}

#' @rdname gpubase-masks
#' @export
which.min <- function(x) {
  if (isS4(x) && is_gpu_array(x)) which_greatest(x, -1) else masked$which.min(x)
}

#' @rdname gpubase-masks
#' @export
which.max <- function(x) {
  if (isS4(x) && is_gpu_array(x)) which_greatest(x, 1) else masked$which.max(x)
}

# R CMD check takes this for a method of max(), and warns unless it has `...`.
#' @rdname gpubase-masks
#' @usage NULL
#' @export max.col
max.col <- function(m, ties.method = c("random", "first", "last"), ...) {
  check_no_dots(...)
  if (isS4(m) && is_gpu_array(m)) array_max_col(m, ties.method) else masked$max.col(m, ties.method)
}

#' @rdname gpubase-masks
#' @export
rowSums <- function(x, na.rm = FALSE, dims = 1, ...) {
  if (isS4(x) && is_on_device(x)) {
    return(fold_margin("sum", TRUE, x, na.rm, dims, ...))
  }
  if (nargs() == 1) masked$rowSums(x) else masked$rowSums(x, na.rm = na.rm, dims = dims, ...)
}

#' @rdname gpubase-masks
#' @export
colSums <- function(x, na.rm = FALSE, dims = 1, ...) {
  if (isS4(x) && is_on_device(x)) {
    return(fold_margin("sum", FALSE, x, na.rm, dims, ...))
  }
  if (nargs() == 1) masked$colSums(x) else masked$colSums(x, na.rm = na.rm, dims = dims, ...)
}

#' @rdname gpubase-masks
#' @export
rowMeans <- function(x, na.rm = FALSE, dims = 1, ...) {
  if (isS4(x) && is_on_device(x)) {
    return(fold_margin("mean", TRUE, x, na.rm, dims, ...))
  }
  if (nargs() == 1) masked$rowMeans(x) else masked$rowMeans(x, na.rm = na.rm, dims = dims, ...)
}

#' @rdname gpubase-masks
#' @export
colMeans <- function(x, na.rm = FALSE, dims = 1, ...) {
  if (isS4(x) && is_on_device(x)) {
    return(fold_margin("mean", FALSE, x, na.rm, dims, ...))
  }
  if (nargs() == 1) masked$colMeans(x) else masked$colMeans(x, na.rm = na.rm, dims = dims, ...)
}

#' @rdname gpubase-masks
#' @export
sweep <- function(x, MARGIN, STATS, FUN = "-", check.margin = TRUE, ...) {
  FUN <- match.fun(FUN)
  if ((isS4(x) || isS4(STATS)) && has_array(x, STATS)) {
    return(array_sweep(x, MARGIN, STATS, FUN, check.margin, ...))
  }
  masked$sweep(x, MARGIN, STATS, FUN, check.margin, ...)
}

#' @rdname gpubase-masks
#' @export
outer <- function(X, Y, FUN = "*", ...) {
  if (!identical(FUN, "*")) FUN <- match.fun(FUN)
  if ((isS4(X) || isS4(Y)) && has_array(X, Y)) {
    return(array_outer(X, Y, FUN, ...))
  }
  masked$outer(X, Y, FUN, ...)
}

#' @rdname gpubase-masks
#' @export
diag <- function(x = 1, nrow, ncol, names = TRUE) {
  if (isS4(x) && is_on_device(x)) {
    if (is_gpu_sparse(x)) stop_unsupported_sparse("`diag()`")
    return(array_diag(x, nrow, ncol, names))
  }
  if (nargs() == 1 && !missing(x)) masked$diag(x) else masked$diag(x, nrow, ncol, names)
}

#' @rdname gpubase-masks
#' @export
drop <- function(x) {
  if (isS4(x) && is_gpu_array(x)) array_drop(x) else masked$drop(x)
}

#' @rdname gpubase-masks
#' @export
crossprod <- function(x, y = NULL, ...) {
  if ((isS4(x) || isS4(y)) && (is_on_device(x) || is_on_device(y))) {
    return(array_crossprod(x, y, ...))
  }
  if (missing(y)) masked$crossprod(x, ...) else masked$crossprod(x, y, ...)
}

#' @rdname gpubase-masks
#' @export
tcrossprod <- function(x, y = NULL, ...) {
  if ((isS4(x) || isS4(y)) && (is_on_device(x) || is_on_device(y))) {
    return(array_tcrossprod(x, y, ...))
  }
  if (missing(y)) masked$tcrossprod(x, ...) else masked$tcrossprod(x, y, ...)
}

#' @rdname gpubase-masks
#' @export
solve <- function(a, b, ...) {
  # An S4 generic must see that `b` is missing.
  if (missing(b)) {
    return(masked$solve(a, ...))
  }
  if (isS4(b) && is_on_device(b)) device_solve(a, b, ...) else masked$solve(a, b, ...)
}

#' @rdname gpubase-masks
#' @export
chol2inv <- function(x, size = NCOL(x), ...) {
  if (isS4(x) && is_gpu_array(x)) {
    return(array_chol2inv(x, size))
  }
  if (missing(size)) masked$chol2inv(x, ...) else masked$chol2inv(x, size = size, ...)
}

#' @rdname gpubase-masks
#' @export
backsolve <- function(r, x, k = NCOL(r), upper.tri = TRUE, transpose = FALSE) {
  if ((isS4(r) || isS4(x)) && has_array(r, x)) {
    return(array_backsolve(r, x, k, upper.tri, transpose))
  }
  masked$backsolve(r, x, k, upper.tri, transpose)
}

#' @rdname gpubase-masks
#' @export
forwardsolve <- function(l, x, k = NCOL(l), upper.tri = FALSE, transpose = FALSE) {
  if ((isS4(l) || isS4(x)) && has_array(l, x)) {
    return(array_backsolve(l, x, k, upper.tri, transpose))
  }
  masked$forwardsolve(l, x, k, upper.tri, transpose)
}

#' @rdname gpubase-masks
#' @export
norm <- function(x, type = c("O", "I", "F", "M", "2"), ...) {
  if (isS4(x) && is_on_device(x)) {
    if (is_gpu_sparse(x)) stop_unsupported_sparse("`norm()`")
    return(array_norm(x, type))
  }
  if (missing(type)) masked$norm(x, ...) else masked$norm(x, type, ...)
}
