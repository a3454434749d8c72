#' How your function is recorded
#'
#' [gpu_mle()], [gpu_sample()] and [gpu_gradient()] run your function once on parameters that note
#' each step that is taken with them. They replay those steps, and their derivatives, without R.
#' Whatever does not depend on the parameters is computed once, by R, so it may use any function.
#'
#' @section What is recorded:
#' * Arithmetic, comparisons, the `Math` and `Summary` groups, `mean()`, `var()`, `sd()`, `cov()`,
#'   `cor()`, `ifelse()`, `pmin()`, `pmax()`, `diff()`, `filter()`, `lbeta()` and `lchoose()`.
#' * The `d` and `p` functions of the beta, binomial, Cauchy, chi-squared, exponential, F, gamma,
#'   geometric, logistic, log-normal, negative binomial, normal, Poisson, t, uniform and Weibull
#'   distributions, without `ncp`, and `dmultinom()`. So are `qnorm()`, `qlogis()`, `qlnorm()`,
#'   `qgamma()`, `qchisq()`, `qbeta()` and `qt()`.
#' * `%*%`, `crossprod()`, `outer()`, `kronecker()`, `solve()`, `chol()`, `chol2inv()`,
#'   `backsolve()`, `forwardsolve()`, `det()`, `determinant()`, `mahalanobis()` and `diag()`. So are
#'   `lm.fit()`, `qr.coef()`, `qr.fitted()` and `qr.resid()`, if only the response varies.
#' * Margins, `apply()`, `sweep()`, `scale()`, `rowsum()`, `ave()`, `tapply()`, `Vectorize()` and
#'   the `lapply()` family.
#' * Indexing, and assignment into vectors, matrices, lists and data frames. `c()`, `cbind()`,
#'   `rep()`, `matrix()`, `unlist()`, `with(as.list(par), ...)` and the like.
#' * Loops, your own helper functions, the functions of a `family()`, products with a sparse matrix,
#'   and the plain R code of other packages. A helper is found by its name or in a list, but not
#'   as `env$helper`.
#'
#' A test on the parameters, as in `if (sigma <= 0) return(Inf)`, is checked in each replay. Where
#' it comes out otherwise, the function is recorded again. The same holds for an error that
#' `tryCatch()` takes from `chol()` or `solve()`, for a warning about `NaN` that it takes, and for
#' `order()`, `which()`, `identical()` and `all.equal()`. A mask over rows,
#' as in `sum(ll[is.finite(ll)])` or `p[p < 1e-10] <- 1e-10`, needs no new recording.
#'
#' @section What is not:
#' If anything else reads a number that depends on the parameters, as `integrate()`, `eigen()` or
#' `besselK()` would, the work goes on with finite differences on the CPU. A message of class
#' `gpubase_derivative_message` names the call. That also happens after 500,000 steps, which a loop
#' over about 20,000 time points can take, and after 200 recordings.
#'
#' A recording is checked. Its value must be that of your function wherever it is made and at the
#' result, and its gradient must agree with central differences at the start and at the result. At a
#' special value, such as a power of 0 in the Box-Cox transformation, a function may take a branch
#' that has the right value and the wrong slope. The fit then starts from a point nearby.
#'
#' @section Large data:
#' With a million numbers or more and a GPU, the data are sent to the device once. The steps on the
#' data alone, and the checks of the value, are then computed there too. That needs a function
#' without `<<-` or a loop over the rows, made of arithmetic, `exp()`, `log()` and the like, the `d`
#' and `p` functions, sums, products, indexing, `ifelse()` and your own helper functions. Any other
#' function gives the same fit, but runs a few times in plain R on all the rows. Data may also be
#' [device arrays][gpu_array], and the work is then done on their device.
#'
#' @section Side effects:
#' Your function runs only a few times, so its side effects, such as printing or counting, say
#' little about the fit. Its warnings are not shown.
#' @name gpubase-recording
NULL
