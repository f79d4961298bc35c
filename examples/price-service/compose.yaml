services:
  # With no image of its own, the agent's service gets the default image, or --image.
  default:
    depends_on:
      prices:
        condition: service_healthy
  prices:
    image: ${PRICES_IMAGE:-python:3.12-slim}
    command: python -m http.server 8000 --directory /data
    volumes:
      - ./service:/data:ro
    healthcheck:
      test: python -c "import socket; socket.create_connection(('localhost', 8000))"
      interval: 1s
      retries: 30
