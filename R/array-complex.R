# A complex array is two real ones, its parts, behind src/r_array_complex.cpp. Its arithmetic is
# that of the parts, and so fuses as theirs does.

is_complex_array <- function(x) {
  is.complex(x) && isTRUE(oldClass(x)[1] %in% array_classes)
}

is_real_or_complex <- function(x) {
  is_complex_array(x) || is.complex(x) && !is.object(x) || is_numbers(x)
}

complex_array <- function(real, imaginary, all = NULL) {
  like <- first_array(list(real, imaginary))
  type <- real_type(real, imaginary)
  length <- recycled_length(c(length(real), length(imaginary)))
  parts <- lapply(list(real, imaginary), function(x) recycled(on_device(x, like, type), length))
  cpp_complex(parts[[1]], parts[[2]], all)
}

new_complex_array <- function(x, type, device) {
  parts <- cpp_complex_parts(x) %||% list(Re(as.vector(x)), Im(as.vector(x)))
  if (!is.null(type)) check_choice(type, "type", c("double", "float"))
  if (is_complex_array(x)) device <- device %||% cpp_array_device(x)
  parts <- lapply(parts, gpu_array, type, device)
  cpp_complex(parts[[1]], parts[[2]], all_attributes(x))
}

# NULL unless the values are only on the device.
fetch_complex <- function(x) {
  parts <- cpp_complex_parts(x)
  if (!is.null(parts)) {
    complex(real = fetch_values(parts[[1]]), imaginary = fetch_values(parts[[2]]))
  }
}

# The parts of any numbers, each with their attributes. One R number stays in R, and a real vector's
# imaginary part is a single 0.
complex_parts <- function(x, like) {
  if (!is.complex(x)) {
    return(list(x, 0))
  }
  parts <- cpp_complex_parts(x) %||% list(Re(as.vector(x)), Im(as.vector(x)))
  if (length(x) == 1 && !is_complex_array(x)) {
    return(lapply(parts, `attributes<-`, attributes(x)))
  }
  lapply(parts, function(part) with_attributes(on_device(part, like), all_attributes(x)))
}

# With the attributes of the real part.
from_parts <- function(parts) {
  complex_array(parts[[1]], parts[[2]], all_attributes(parts[[1]]))
}

# `name` is an operation that gives the real part of a product or a quotient.
combine_parts <- function(name, a, b) {
  # This is never computed. It only applies R's rules for the operands' shapes.
  all <- all_attributes(a[[1]] - b[[1]])
  lapply(list(a, list(a[[2]], -a[[1]])), function(turned) {
    with_attributes(cpp_apply(name, c(turned, b), NULL), all)
  })
}

times_parts <- function(a, b) {
  combine_parts("complex_product", a, b)
}

divide_parts <- function(a, b) {
  combine_parts("complex_quotient", a, b)
}

# Unlike `|`, a sum is missing if either term is.
unequal_parts <- function(a, b) {
  (a[[1]] != b[[1]]) + (a[[2]] != b[[2]]) > 0L
}

modulus_of <- function(z) {
  with_attributes(apply_op("hypot", z[[1]], z[[2]]), all_attributes(z[[1]]))
}

argument_of <- function(z) {
  with_attributes(apply_op("atan2", z[[2]], z[[1]]), all_attributes(z[[1]]))
}

polar_parts <- function(modulus, argument) {
  list(modulus * cos(argument), modulus * sin(argument))
}

# A real power stays real, and that of -Inf is 0 in any direction.
exponential_parts <- function(z) {
  parts <- polar_parts(exp(z[[1]]), replace(z[[2]], z[[1]] == -Inf, 0))
  list(parts[[1]], replace(parts[[2]], z[[2]] == 0, 0))
}

# By repeated squaring, for a whole power from 1 on.
power_parts <- function(z, power) {
  if (power == 1) {
    return(z)
  }
  half <- power_parts(times_parts(z, z), power %/% 2)
  if (power %% 2 == 1) times_parts(half, z) else half
}

root_parts <- function(z) {
  larger <- replace(sqrt(modulus_of(z) / 2 + abs(z[[1]]) / 2), is.infinite(z[[2]]), Inf)
  smaller <- replace(abs(z[[2]]) / (2 * larger), larger == 0, 0)
  smaller <- replace(smaller, is.infinite(z[[2]]), Inf)
  is_right <- z[[1]] >= 0 | is.na(z[[1]])
  # The reciprocal has the sign of a zero.
  is_below <- z[[2]] < 0 | 1 / z[[2]] < 0
  list(
    with_attributes(ifelse(is_right, larger, smaller), all_attributes(z[[1]])),
    ifelse(is_right, smaller, larger) * ifelse(is_below, -1, 1)
  )
}

# Each takes the parts of its arguments, and gives a list of parts, a real result or NULL.
complex_functions <- list(
  `+` = function(a, b) if (missing(b)) a else Map(`+`, a, b),
  `-` = function(a, b) if (missing(b)) lapply(a, `-`) else Map(`-`, a, b),
  `*` = times_parts,
  `/` = divide_parts,
  `^` = function(a, b) {
    power <- b[[1]]
    is_small <- !is_gpu_array(power) && identical(b[[2]], 0) && isTRUE(abs(power) %in% 1:1024)
    if (is_small && power > 0) {
      power_parts(a, power)
    } else if (is_small) {
      parts <- divide_parts(list(1, 0), power_parts(a, -power))
      list(parts[[1]], replace(parts[[2]], a[[1]] == 0 & a[[2]] == 0, 0))
    }
  },
  `==` = function(a, b) !unequal_parts(a, b),
  `!=` = unequal_parts,
  abs = modulus_of,
  exp = exponential_parts,
  log = function(z, base) if (missing(base)) list(log(modulus_of(z)), argument_of(z)),
  sqrt = root_parts,
  is.na = function(z) is.na(z[[1]]) | is.na(z[[2]]),
  is.finite = function(z) is.finite(z[[1]]) & is.finite(z[[2]]),
  `%*%` = function(a, b) {
    product <- function(k, l) {
      if (length(a[[k]]) == length(a[[1]]) && length(b[[l]]) == length(b[[1]])) {
        a[[k]] %*% b[[l]]
      } else {
        0
      }
    }
    list(product(1, 1) - product(2, 2), product(1, 2) + product(2, 1))
  }
)

# These do the same to both parts. Each is listed with how many of its arguments are complex
# numbers.
partwise_functions <- c(
  `[` = 1, `dim<-` = 1, `dimnames<-` = 1, `names<-` = 1, t = 1, aperm = 1, rev = 1, rep = 1,
  diff = 1, cumsum = 1, round = 1, mean = 1, sum = Inf, c = Inf, cbind = Inf, rbind = Inf, `[<-` = 1
)

# The device's result of a call on complex numbers, or NULL.
by_complex_parts <- function(.f, ...) {
  name <- base_name_of(.f, c(names(complex_functions), names(partwise_functions)))
  if (is.null(name)) {
    return(NULL)
  }
  arguments <- list(...)
  like <- Find(function(x) is_complex_array(x) || is_gpu_array(x), arguments)
  if (length(like) == 0 || !any(vapply(arguments, is.complex, NA))) {
    return(NULL)
  }
  leading <- if (name %in% names(partwise_functions)) partwise_functions[[name]] else Inf
  labels <- names(arguments) %||% character(length(arguments))
  is_option <- labels %in% c("na.rm", "recursive", "use.names")
  is_data <- labels == "value" | seq_along(arguments) <= leading & !is_option
  are_numbers <- vapply(arguments[is_data], is_real_or_complex, NA)
  if (!all(are_numbers) || !has_partwise_options(name, arguments)) {
    return(NULL)
  }
  parts <- lapply(arguments[is_data], complex_parts, like)
  result <- if (name %in% names(partwise_functions)) {
    partwise(.f, arguments, is_data, parts, like)
  } else {
    do.call(complex_functions[[name]], unname(parts))
  }
  if (!is.list(result)) {
    result
  } else if (has_array(result[[1]], result[[2]])) {
    from_parts(result)
  } else {
    `attributes<-`(complex(real = result[[1]], imaginary = result[[2]]), attributes(result[[1]]))
  }
}

# Dropping or trimming values would take other ones from each part.
has_partwise_options <- function(name, arguments) {
  !isTRUE(arguments[["na.rm"]]) && (name != "mean" || identical(arguments[-1], list(0, FALSE)))
}

partwise <- function(.f, arguments, is_data, parts, like) {
  lapply(1:2, function(k) {
    arguments[is_data] <- lapply(parts, function(own) {
      with_attributes(
        recycled(on_device(own[[k]], like), length(own[[1]])), all_attributes(own[[1]])
      )
    })
    do.call(.f, arguments, quote = TRUE)
  })
}

#' @export
Complex.gpu_array <- function(z) {
  if (!is.complex(z) && !is_numbers(z)) {
    return(by_base_r(baseenv()[[.Generic]], z))
  }
  parts <- complex_parts(z, z)
  if (!is.complex(z)) parts[[1]] <- with_attributes(as_real(z), all_attributes(z))
  switch(
    .Generic,
    Re = parts[[1]],
    Im = with_attributes(
      recycled(on_device(parts[[2]], parts[[1]], element_type(parts[[1]])), length(z)),
      all_attributes(z)
    ),
    Mod = modulus_of(parts),
    # Adding 0 drops the sign of a real zero.
    Arg = argument_of(if (is.complex(z)) parts else list(parts[[1]] + 0, 0)),
    Conj = if (is.complex(z)) from_parts(list(parts[[1]], -parts[[2]])) else parts[[1]]
  )
}

#' @export
as.complex.gpu_array <- function(x, ...) {
  if (!is.complex(x) && !is_numbers(x)) {
    return(by_base_r(as.complex, x))
  }
  parts <- complex_parts(x, x)
  complex_array(parts[[1]], parts[[2]])
}

# As complex(), from the real and imaginary parts or from the modulus and argument.
array_complex <- function(first, second, is_polar) {
  parts <- list(first, second)
  if (!are_operands(parts) || is.raw(first) || is.raw(second) || length(first_array(parts)) == 0) {
    return(NULL)
  }
  if (!is_polar) {
    parts <- lapply(parts, function(x) if (length(x) == 0) 0 else x)
    return(complex_array(parts[[1]], parts[[2]]))
  }
  if (all(lengths(parts) > 0)) {
    parts <- lapply(parts, function(x) bare(recycled(x, max(lengths(parts)), first_array(parts))))
    from_parts(polar_parts(parts[[1]], parts[[2]]))
  }
}
