/* The numbers in the formulas that the map cases time, for Griddle's text, the compiled kernels and
 * the checks. */
#pragma once

/* The a of a * x + y. */
#define AXPY_FACTOR 1.7

/* The haversine gives the kilometres to this place from latitude x and longitude y, in radians. */
#define PLACE_LATITUDE 0.7
#define PLACE_LONGITUDE 0.2
#define PLACE_LATITUDE_COSINE 0.76484218728
#define EARTH_DIAMETER_KM 12742

/* The polynomial is in Horner's form, from term 0. No coefficient is 0 or 1, or needs rounding. */
#define POLYNOMIAL_DEGREE 20
#define POLYNOMIAL_COEFFICIENT(term) ((float)(7 * (term) % 23 * 2 - 23) / 32)
