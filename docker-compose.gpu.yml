# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build --wait
services:
  worker:
    environment:
      PAIRSIEVE_DEVICE: cuda # a GPU that is missing is then an error, not a slow job on the CPU
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }
