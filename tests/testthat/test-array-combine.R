test_on_devices("t() leaves no gaps in any shape", {
  shapes <- list(c(3, 2), c(100, 110), c(70001, 3), c(3, 70001), c(33, 1025), c(0, 2), c(1, 5))
  for (sides in shapes) {
    expect_as_in_r(t(x + 1), x = array(runif(prod(sides)), sides))
  }
  inputs <- list(
    named_matrix(1:6, 2), c(a = TRUE, b = NA), matrix(as.raw(1:6), 2), array(1, 1:3),
    array(1:2, 2, list(k = 1:2))
  )
  for (x in inputs) expect_as_in_r(t(x), x = x)
  expect_as_in_r(aperm(x, c(2, 3, 1)), x = array(1:24, 2:4, list(a = 1:2, b = NULL, c = NULL)))
})

test_on_devices("c() and rep() follow R", {
  expect_as_in_r({
    c(x)
    c(x, 0.5, NULL, TRUE)
    c(v, k = x, z = 1L, v)
    c(v, v, use.names = FALSE)
    c(x[0], integer())
    rep(v, 2)
    rep(x, each = 2, times = 2)
    rep(v, length.out = 5)
    rep(v, c(0, 3))
    rep(x, x %% 3L)
    rep(v, 1:4, each = 2)
    rep(v, 0)
    rep(v, -1)
    rep(v, 1:3)
    rep_len(x, 8)
    rep_len(v, 3)
    rep.int(v, 2:1)
    rep(x[0], length.out = 2)
  }, x = matrix(1:6, 2), v = c(a = 1.5, b = NA))
})

test_on_devices("cbind() and rbind() follow R", {
  arguments <- list(
    alist(x, v), alist(1, x), alist(v, k = v * 2), alist(x, x, NULL), alist(unname(x), 1:2),
    alist(v, integer()), alist(x, t(x[, 1])), alist(matrix(0.5, 3, 3), v), alist(x, 1:6),
    alist(v, v, deparse.level = 0), alist(v, v + 1, deparse.level = 2)
  )
  for (name in c(quote(cbind), quote(rbind))) {
    calls <- lapply(arguments, function(given) as.call(c(name, given)))
    expect_as_in_r(calls = calls, x = named_matrix(1:9, 3), v = c(p = 1, q = NA, r = 3))
  }
})

test_on_devices("diag() follows R", {
  expect_as_in_r({
    diag(x)
    diag(crossprod(x))
    diag(crossprod(x), names = FALSE)
    diag(v)
    diag(v, 3, 4)
    diag(v[2])
    diag(v[2], 3)
    diag(v > 1)
    diag(x, 2)
  }, x = named_matrix(1:6, 2), v = c(a = 1L, b = 2L))
})

test_on_devices("aperm() keeps dimnames that only name the axes", {
  expect_as_in_r(aperm(x), x = matrix(1:2, 1, dimnames = list(A = NULL, B = NULL)))
})

test_on_devices("the first part that has names along the common axis gives them", {
  expect_as_in_r({
    cbind(x, m)
    cbind(m, x)
    cbind(x, m, deparse.level = 0)
    rbind(x, t(m))
    cbind(unname(m), x, long)
    cbind(long, x, m)
  }, x = c(a = 1, b = 2), m = cbind(c(r = 3, s = 4)), long = c(u = 1, v = 2, w = 3))
})
