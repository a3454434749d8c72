# Fourier transforms, on the parts of R/array-complex.R. These serve gpu_accelerate(), and return
# NULL for a case that they leave to base R.

is_transformable <- function(z) {
  (is_complex_array(z) || is_gpu_array(z) && is_numbers(z)) && length(z) > 0
}

# Along each of the `axes` of an array with these `extents`.
fourier_transform <- function(z, extents, axes, inverse) {
  parts <- if (is.complex(z)) lapply(complex_parts(z, z), bare) else list(as_real(z), NULL)
  # With the parts exchanged before and after, the forward transform is the inverse.
  is_exchanged <- inverse && is.complex(z)
  if (is_exchanged) parts <- rev(parts)
  for (axis in axes[extents[axes] > 1]) {
    along <- c(prod(extents[seq_len(axis - 1)]), extents[[axis]], prod(extents[-seq_len(axis)]))
    parts <- forward_transform(parts, along) %||% bluestein_transform(parts, along)
  }
  if (is_exchanged) parts <- rev(parts)
  imaginary <- parts[[2]] %||% 0
  complex_array(
    parts[[1]], if (inverse && !is_exchanged) -imaginary else imaginary, all_attributes(z)
  )
}

forward_transform <- function(parts, along) {
  cpp_fourier(parts[[1]], parts[[2]], along[[1]], along[[2]], along[[3]])
}

# Bluestein's algorithm makes a transform of any length a convolution, which can be padded.
bluestein_transform <- function(parts, along) {
  like <- parts[[1]]
  count <- along[[2]]
  padded <- replace(along, 2, nextn(2 * count - 1, c(2, 3)))
  k <- counter(like, count)
  angles <- as_type((k * k) %% (2 * count), element_type(like)) / count
  chirp <- lapply(list(cospi(angles), -sinpi(angles)), gpu_eval)
  spread <- function(values, extents) lapply(values, cpp_take, axis_index(like, extents, 2))
  # An array with other extents along the middle axis, in which what is new is 0.
  resized <- function(values, from, to) {
    middle <- apply_op("if_below", axis_index(like, to, 2), from[[2]])
    at <- linear_positions(list(axis_index(like, to, 1), middle, axis_index(like, to, 3)), from)
    lapply(values, function(part) apply_op("ifelse", at >= 0, cpp_take(part, at), 0))
  }
  lags <- counter(like, padded[[2]])
  lags <- apply_op("pmin", lags, padded[[2]] - lags)
  taps <- lapply(list(chirp[[1]], -chirp[[2]]), function(part) {
    apply_op("ifelse", lags < count, cpp_take(part, lags), 0)
  })
  response <- forward_transform(taps, c(1, padded[[2]], 1))

  signal <- times_parts(list(like, parts[[2]] %||% 0), spread(chirp, along))
  spectrum <- forward_transform(resized(signal, along, padded), padded)
  filtered <- rev(forward_transform(rev(times_parts(spectrum, spread(response, padded))), padded))
  lapply(times_parts(resized(filtered, padded, along), spread(chirp, along)), `/`, padded[[2]])
}

array_fft <- function(z, inverse) {
  extents <- dim(z) %||% length(z)
  if (is_transformable(z) && is_flag(inverse)) {
    fourier_transform(z, extents, seq_along(extents), inverse)
  }
}

array_mvfft <- function(z, inverse) {
  if (is_transformable(z) && is_flag(inverse) && length(dim(z)) == 2) {
    fourier_transform(z, dim(z), 1, inverse)
  }
}

array_convolve <- function(x, y, conj, type) {
  type <- check_choice(type, "type", c("circular", "open", "filter"))
  like <- Find(is_transformable, list(x, y))
  is_number <- function(z) is_real_or_complex(z) && length(z) > 0 && !is_dist_array(z)
  # Base R pads with c(), which gives names of its own, and drops two values for a filter of one.
  fits <- if (type == "circular") {
    length(x) == length(y)
  } else {
    is.null(c(names(x), names(y))) && (type == "open" || length(y) > 1 && length(x) >= length(y))
  }
  if (!all(is_number(x), is_number(y), is_flag(conj), fits)) {
    return(NULL)
  }
  is_real <- !is.complex(x) && !is.complex(y)
  overlap <- length(y) - 1
  count <- length(x)
  x <- on_device_like(x, like)
  y <- on_device_like(y, like)
  if (type != "circular") {
    # Further zeros change no correlation, and make the length a quick one.
    total <- if (conj) nextn(count + overlap) else count + overlap
    x <- zero_padded(x, overlap, total)
    y <- zero_padded(y, 0, total)
  }
  response <- array_fft(y, FALSE)
  result <- array_fft(array_fft(x, FALSE) * if (conj) Conj(response) else response, TRUE)
  result <- (if (is_real) Re(result) else result) / length(x)
  switch(
    type, circular = result, open = result[seq_len(count + overlap)], result[(overlap + 1):count]
  )
}

on_device_like <- function(z, like) {
  type <- if (cpp_lacks_doubles(list(like))) "float"
  if (is_transformable(z)) z else gpu_array(z, type, cpp_array_device(like))
}

zero_padded <- function(z, before, length) {
  parts <- lapply(complex_parts(z, z)[c(TRUE, is.complex(z))], function(part) {
    at <- apply_op("if_below", counter(part, length) - before, length(z))
    apply_op("ifelse", at >= 0, cpp_take(part, at), FALSE)
  })
  if (is.complex(z)) from_parts(parts) else parts[[1]]
}
