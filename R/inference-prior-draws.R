# Independent draws from the priors of resolve_priors(), in the form of a sampler's run.
draw_prior <- function(prior, sampling) {
  auxiliary <- prior[["auxiliary"]]
  if (any(is.infinite(c(prior$scale, auxiliary$scale[auxiliary$rate == 0])))) {
    stop_input(
      "A flat prior cannot be sampled. With `prior_only = TRUE`, give each a finite scale."
    )
  }
  count <- draw_count(sampling)
  size <- length(prior$location)
  uniforms <- matrix(cpp_seeded_uniforms(sampling$seed, count * (size + 1)), size + 1)
  standard <- qt(uniforms[seq_len(size), , drop = FALSE], prior$df)
  draws <- prior$location + prior$scale * standard
  log_prior <- colSums(dt(standard, prior$df, log = TRUE))
  if (prior$centred > 0) {
    others <- replace(prior$centre, prior$centred, 0)
    draws[prior$centred, ] <- draws[prior$centred, ] - drop(others %*% draws)
  }
  if (!is.null(auxiliary)) {
    positive <- draw_positive(auxiliary, uniforms[size + 1, ])
    draws <- rbind(draws, positive$values)
    log_prior <- log_prior + positive$log_prior
  }
  list(draws = t(draws), records = log_prior, record_names = "lp__", algorithm = "prior")
}

draw_positive <- function(prior, uniforms) {
  if (prior$rate > 0) {
    return(list(values = -log(uniforms) / prior$rate, log_prior = log(uniforms)))
  }
  above_zero <- pt(prior$location / prior$scale, prior$df, log.p = TRUE)
  standard <- qt(log(uniforms) + above_zero, prior$df, lower.tail = FALSE, log.p = TRUE)
  list(
    values = prior$location + prior$scale * standard,
    log_prior = dt(standard, prior$df, log = TRUE)
  )
}
