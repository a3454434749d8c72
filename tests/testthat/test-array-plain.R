# The usual operands go to the core in one step. These calls stand on both sides of what it takes.

test_on_devices("operators and functions keep R's shapes for plain operands and their neighbours", {
  m <- matrix(c(1, -2, 3, NA, 5, 0), 2, dimnames = list(c("r", "s"), NULL))
  calls <- alist(
    m + n, n + m, m * v, v * m, m - two, two / m, v + w, w + v, v + two, two + v, m + t(m),
    one + v, v + one, one + 1, m + c(v, v), tagged + v, v > tagged, line + v, -m, !m, -(m > 0),
    sqrt(abs(m)), cumsum(m), cummax(w), sign(w), round(n / 7), pmax(m, 0), pmax(0, m), pmin(v, m),
    pmin(two, w), ifelse(m > 0, w, 0), ifelse(w > 2, 1L, 0), pnorm(v, m), dnorm(two, w),
    c(m, 1L), c(w, 1), rep(m, 2), rep(v, each = 2, times = 2), rep(w, 2), t(m), drop(one),
    cbind(v, 1, z = w), cbind(m, two, n), cbind(two, 1:2, deparse.level = 0), cbind(m, 1:4),
    outer(w, two), outer(two, 1:3, "-"), outer(two, w, "/"), sweep(m, 1, two),
    sweep(m, 2, 1:3, "*"),
    m %*% 1:3, two %*% m, v %*% w, two %*% t(two), crossprod(m, two), crossprod(n), crossprod(v),
    tcrossprod(m, n), tcrossprod(m), tcrossprod(two, two), rowSums(m), colMeans(m, na.rm = TRUE),
    rowSums(n > 2), sum(m), sum(n), max(m), range(n), range(m, na.rm = TRUE), any(m > 9),
    all(m > -9), all(m > 0), any(m > 9, na.rm = TRUE), mean(m > 0), mean(m, na.rm = TRUE)
  )
  for (resident in list(NULL, c("m", "v", "two"), c("n", "w", "one"))) {
    is_ours <- is.null(resident) | vapply(calls, function(x) any(all.vars(x) %in% resident), NA)
    inputs <- list(
      m = m, n = matrix(1:6, 2, dimnames = list(NULL, letters[1:3])), v = 1:6 / 2,
      w = setNames(6:1 / 2, LETTERS[1:6]), two = c(p = 2, q = 4), one = matrix(3),
      tagged = structure(1:6, tag = "x"), line = array(1:6, 6, list(letters[1:6]))
    )
    # Base R refuses shapes that do not fit with an error of its own.
    fits <- vapply(calls, function(call) !is.null(or_null(eval(call, inputs))), NA)
    used <- calls[is_ours & (fits | is.null(resident))]
    do.call(expect_as_in_r, c(inputs, list(resident = resident, calls = used)), quote = TRUE)
  }
})

test_on_devices("short and long indices select the same elements", {
  for (length in c(60, 2^14, 2^14 + 2)) {
    x <- sin(seq_len(length))
    expect_as_in_r(
      {
        x[x > 0.5]
        x[x > 2]
        x[replace(x > 0, 3, NA)]
        x[-c(1, 7)]
        x[-1]
        x[i]
        x[replace(i, 2, 0L)]
        m[m[, 1] > 0, ]
        m[-2, c(FALSE, TRUE)]
        m[cbind(i %% 30L + 1L, i %% 2L + 1L)]
        m[matrix(i)]
        which(x > 0.5)
        replace(x, x > 0, x[x > 0] + 1)
        replace(x, i, x)
        replace(x, -1, 0)
      },
      x = x, m = matrix(x, ncol = 2), i = order(x)
    )
  }
})
